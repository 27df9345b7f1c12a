import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../support/converse/blocks.js";

/**
 * What a stretch of a history is. One user message can hold several: results, then a note, then a question.
 * A `correction` asks for a better answer, and a `note` tells of calls that the history no longer shows. Both are ours.
 */
export type PartKind = "question" | "reply" | "results" | "correction" | "note" | "system";

export interface Part {
  kind: PartKind;
  content: ContentBlock[];
  /** The caller's own fields on the message that it came from, such as an id. */
  ownFields?: object | undefined;
}

/** How our own texts begin, which is all that a bare `Message[]` has to tell them from the user's. */
export const OPENINGS = {
  wrongAnswer: "That answer does not fit the required schema.",
  doubtfulAnswer: "That answer may have been cut short.",
  lastAnswer: "No more tools can be run for this question.",
  goneCalls: "[Part of this conversation was taken back.",
  editedInput: "[A person changed this call's input to ",
};

export function partsOf(message: Message): Part[] {
  if (message.role === "assistant") return [{ kind: "reply", content: blocksOf(message) }];
  if (message.role === "system") return [{ kind: "system", content: blocksOf(message) }];
  const parts: Part[] = [];
  for (const block of blocksOf(message)) {
    const last = parts.at(-1);
    const kind = block.cachePoint && last ? last.kind : kindOf(block);
    if (last?.kind === kind) last.content.push(block);
    else parts.push({ kind, content: [block] });
  }
  return parts;
}

export function toMessage({ kind, content, ownFields }: Part): Message {
  if (kind === "reply") return { ...ownFields, role: "assistant", content };
  return { ...ownFields, role: kind === "system" ? "system" : "user", content };
}

export function holdsQuestion(message: Message): boolean {
  return message.role === "user" && partsOf(message).some(({ kind }) => kind === "question");
}

/** The JSON of the input that an approver gave a call, from the note that ends its result. */
export function editIn(result: readonly { text?: string | undefined }[]): string | undefined {
  const last = result.length > 1 ? result.at(-1)?.text : undefined;
  return last?.startsWith(OPENINGS.editedInput) ? last.slice(OPENINGS.editedInput.length, -1) : undefined;
}

function kindOf({ toolResult, text }: ContentBlock): PartKind {
  if (toolResult) return "results";
  if (text?.startsWith(OPENINGS.goneCalls)) return "note";
  const { wrongAnswer, doubtfulAnswer, lastAnswer } = OPENINGS;
  const isCorrection = [wrongAnswer, doubtfulAnswer, lastAnswer].some((opening) => text?.startsWith(opening));
  return isCorrection ? "correction" : "question";
}

/** A result as its tool gave it, without the note of an approver's edit. */
export function withoutEditNote<Block extends { text?: string | undefined }>(result: Block[]): Block[] {
  return editIn(result) ? result.slice(0, -1) : result;
}
