import type { ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import type { PendingCall } from "../support/converse/decisions.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";

export interface TranscriptCall {
  toolUseId: string;
  name: string;
  /** As an approver changed it, or else as it was put up for a decision, or else as the model wrote it. */
  input: Record<string, unknown>;
  /** What it has ever paused for. */
  askedFor: PendingCall["waitsFor"][];
  /** What it waits for now. */
  waitsFor?: PendingCall["waitsFor"] | undefined;
  isRefused: boolean;
  result?: {
    status: "success" | "error";
    content: ToolResultContentBlock[];
    outcome?: ToolOutcome | undefined;
    /** It is external, and a new prompt overtook it. `decisions` may still bring its result. */
    mayComeLate?: boolean;
  };
  /** For an `agentTool`: those calls of its sub-agent, at any depth, that have ever paused. */
  innerCalls?: TranscriptCall[];
  /** For one of those, as in `pending`. */
  via?: string[];
}
