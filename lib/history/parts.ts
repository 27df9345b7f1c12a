import type { StopReason, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { asDocument, clientCalls } from "../support/converse/blocks.js";
import type { Part } from "./plain.js";
import { innerCallIn } from "../support/converse/inner-call.js";
import type { Approval, PendingCall } from "../support/converse/decisions.js";
import type { ReplyState } from "../support/converse/stop-reasons.js";
import type { ToolOutcome } from "../support/errors/tool-failure.js";
import type { ReplyNotes, Stop } from "../journal/changes.js";

export interface Question extends Part {
  kind: "question";
  promptId: string;
  /** In epoch milliseconds. */
  at: number;
  /** The question whose place it took. */
  replaces?: string | undefined;
  /** How its last run ended, until another reply comes. */
  stop?: Stop | undefined;
}

/** What a turn's pauses asked of people, and what they said. Both are by `toolUseId`. */
export interface PauseRecord {
  readonly asked: Map<string, PendingCall[]>;
  readonly decisions: Map<string, Approval>;
}

export interface ReplyPart extends Part, ReplyNotes {
  kind: "reply";
  stopReason?: StopReason | undefined;
  /** Recorded, since the stop reason alone does not tell a masked answer from a blocked one. */
  state?: ReplyState;
}

/** A part of the history, with what the journal knows of it beyond its blocks. */
export type RecordedPart =
  | Question
  | ReplyPart
  | (Part & Partial<PauseRecord> & { kind: "results"; outcomes?: Map<string, ToolOutcome> })
  | (Part & { kind: "note"; calls?: string[] })
  | (Part & { kind: "correction" | "system" });

export function isQuestion(part: RecordedPart): part is Question {
  return part.kind === "question";
}

/** A reply's calls, each as a call of the tool that it was meant for. */
export function callsOf(part: RecordedPart): ToolUseBlock[] {
  if (part.kind !== "reply") return [];
  return clientCalls(part.content).map((call) => {
    const inner = part.forwarded?.includes(call.toolUseId ?? "") ? innerCallIn(call.input) : undefined;
    return inner ? { ...call, name: inner.name, input: asDocument(inner.input) } : call;
  });
}

export function hasCalls(part: RecordedPart): boolean {
  return part.kind === "reply" && clientCalls(part.content).length > 0;
}

/** The first reply from `index` on that calls no tool and that we did not ask to have corrected. */
export function answerFrom(parts: readonly RecordedPart[], index: number): ReplyPart | undefined {
  return parts.find(
    (part, at): part is ReplyPart =>
      at >= index && part.kind === "reply" && !hasCalls(part) && parts[at + 1]?.kind !== "correction",
  );
}
