import { dataUrlOf } from "../chat/attachments.js";
import type { Place } from "../chat/encoder.js";
import type { ChatMetadata } from "../chat/options.js";
import type { PostedPart } from "../chat/post.js";
import type { ShownBlock, ShownCall, ShownExchange, ShownSource, ShownSteering } from "../chat/visibility.js";

/** A `UIMessage` of the AI SDK. Only an assistant's has `metadata`. */
export interface ChatMessage {
  id: string;
  role: "user" | "assistant";
  parts: ChatPart[];
  metadata?: ChatMetadata;
}

export type ChatPart =
  | { type: "step-start" }
  | { type: "text"; text: string; state?: "done" }
  | { type: "reasoning"; id: string; text: string; state: "done" }
  | FilePart
  | { type: "steering-message"; id: string; parts: UserPart[] }
  | { type: "source-url"; sourceId: string; url: string; title?: string }
  | { type: "source-document"; sourceId: string; mediaType: string; title: string }
  | ChatToolPart;

export type FilePart = { type: "file"; mediaType: string; url: string; filename?: string };
export type UserPart = { type: "text"; text: string } | FilePart;

export type ChatToolPart = {
  type: `tool-${string}`;
  toolCallId: string;
  input: Record<string, unknown>;
  /** It is `false` only while the browser has to supply the result. */
  providerExecuted: boolean;
  /** It ran in an exchange that an edit or a regenerate has dropped. */
  toolMetadata?: { earlier: true };
} & (
  | { state: "input-available" }
  | { state: "approval-requested"; approval: { id: string } }
  | { state: "output-available"; output: unknown }
  | { state: "output-error"; errorText: string }
  | { state: "output-denied"; approval: { id: string; approved: false } }
);

export function toMessages({ promptId, question, state, earlierCalls, steps }: ShownExchange): ChatMessage[] {
  const answered = steps.flatMap((blocks, step): ChatPart[] => [
    { type: "step-start" },
    ...visibleIn(blocks).map((shown, block) => toPart(shown, { step, block })),
  ]);
  return [
    { id: promptId, role: "user", parts: question().map(toUserPart) },
    {
      id: answerId(promptId),
      role: "assistant",
      parts: [...earlierCalls.map(toToolPart), ...answered],
      metadata: { state },
    },
  ];
}

/** The client sends an approval only once every call of the step is settled, so none may stand open beside it. */
export function visibleIn(step: ShownBlock[]): ShownBlock[] {
  const asks = step.some((block) => block.type === "call" && block.state === "needs_approval");
  return asks ? step.filter((block) => block.type !== "call" || block.state !== "open") : step;
}

export function answerId(promptId: string): string {
  return `${promptId}:answer`;
}

export function blockId({ step, block }: Place): string {
  return `${step}-${block}`;
}

/** The client posts again after any settled call that is not `providerExecuted`, which would get round `maxSteps`. */
export function toToolPart(call: ShownCall): ChatToolPart {
  const { id, name, state, input = {}, output = null, outcome, isEarlier } = call;
  const part = {
    type: `tool-${name}`,
    toolCallId: id,
    input,
    providerExecuted: state !== "needs_result",
    ...(isEarlier && { toolMetadata: { earlier: isEarlier } }),
  } as const;
  switch (state) {
    case "open":
    case "needs_result":
      return { ...part, state: "input-available" };
    case "needs_approval":
      return { ...part, state: "approval-requested", approval: { id } };
    case "done":
      return { ...part, state: "output-available", output };
    case "failed":
      return { ...part, state: "output-error", errorText: outcome ?? "failed" };
    case "denied":
      return { ...part, state: "output-denied", approval: { id, approved: false } };
  }
}

/** The chunk that adds a source has the same form as its part. */
export function toSourcePart({ citation: { title, url } }: ShownSource, place: Place): ChatPart {
  const sourceId = blockId(place);
  if (url) return { type: "source-url", sourceId, url, ...(title && { title }) };
  return { type: "source-document", sourceId, mediaType: "text/plain", title: title ?? "Source" };
}

/** The chunk that adds it has the same form. */
export function toSteeringPart({ id, parts }: ShownSteering): ChatPart {
  return { type: "steering-message", id, parts: parts.map(toUserPart) };
}

function toUserPart(part: PostedPart): UserPart {
  if ("text" in part) return { type: "text", text: part.text };
  const { mediaType, filename } = part;
  return { type: "file", mediaType, url: dataUrlOf(part), ...(filename && { filename }) };
}

function toPart(block: ShownBlock, place: Place): ChatPart {
  if (block.type === "call") return toToolPart(block);
  if (block.type === "source") return toSourcePart(block, place);
  if (block.type === "steering") return toSteeringPart(block);
  const { text } = block;
  if (block.type === "text") return { type: "text", text, state: "done" };
  return { type: "reasoning", id: blockId(place), text, state: "done" };
}
