// A plain `Message[]` says neither what its parts are nor what became of its calls. This works both out from the text.
import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, clientCalls, textOf, textOfResult } from "../support/converse/blocks.js";
import { copyInput, innerCallIn } from "../support/converse/tool-input.js";
import { outcomeIn } from "../support/errors/tool-failure.js";
import { omit, parseJson } from "../support/values.js";
import { readNote } from "./call-list.js";
import { editIn, OPENINGS, type Arrival, type Draft, type Question, type ResultFacts } from "./parts.js";

/** A question gets its id and its time from the history that it joins. */
export type PlainPart =
  Exclude<Draft, { kind: "question" | Arrival["kind"] }> | Omit<Draft<Question>, "promptId" | "at">;

export function partsOf(
  message: Message,
  before: Message | undefined,
  isGated: (name: string) => boolean,
): PlainPart[] {
  const ownFields = omit(message, "role", "content");
  const stretches: { kind: PlainPart["kind"]; content: ContentBlock[] }[] = [];
  // The questions that a compaction kept stand side by side, ahead of its note.
  const keptUntil = blocksOf(message).findLastIndex(({ text }) => text?.startsWith(OPENINGS.leftOut));
  for (const [index, block] of blocksOf(message).entries()) {
    const last = stretches.at(-1);
    const kind = block.cachePoint && last ? last.kind : kindOf(block, message);
    const isApart =
      block.text !== undefined && (kind === "note" || (kind === "question" && index < keptUntil));
    if (last?.kind === kind && !isApart) last.content.push(block);
    else stretches.push({ kind, content: [block] });
  }
  return stretches.map(({ kind, content }) => {
    if (kind === "note") return { kind, content, ownFields, ...readNote(textOf(content)) };
    if (kind === "results") return { kind, content, ownFields, facts: factsIn(content, before, isGated) };
    return { kind, content, ownFields };
  });
}

function kindOf({ toolResult, text }: ContentBlock, { role, content = [] }: Message): PlainPart["kind"] {
  if (role !== "user") return role === "system" ? "system" : "reply";
  if (toolResult) return "results";
  const opensWith = (...openings: string[]) => openings.some((opening) => text?.startsWith(opening));
  // A user may write the same words, but our note never stands alone.
  if (content.length > 1 && opensWith(OPENINGS.goneCalls, OPENINGS.leftOut, OPENINGS.leftOutExchange))
    return "note";
  if (text === OPENINGS.filtered) return "filtered";
  const isCorrection = opensWith(OPENINGS.wrongAnswer, OPENINGS.doubtfulAnswer, OPENINGS.lastAnswer);
  return isCorrection ? "correction" : "question";
}

function factsIn(
  results: ContentBlock[],
  reply: Message | undefined,
  isGatedTool: (name: string) => boolean,
) {
  const calls = new Map(clientCalls(blocksOf(reply)).map((call) => [call.toolUseId, call]));
  const facts = new Map<string, ResultFacts>();
  for (const { toolUseId = "", status, content } of results.flatMap(({ toolResult }) => toolResult ?? [])) {
    const { name = "", input } = calls.get(toolUseId) ?? {};
    const isGated = isGatedTool(name) || isGatedTool(innerCallIn(input)?.name ?? "");
    facts.set(toolUseId, {
      outcome: status === "error" ? outcomeIn(textOfResult({ toolUseId, content })) : undefined,
      isGated,
      editedInput: isGated ? copyInput(parseJson(editIn(content) ?? "")) : undefined,
    });
  }
  return facts;
}
