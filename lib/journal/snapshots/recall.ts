// What is read back from before a snapshot, for the rare run that asks about it.
import type { ToolResultBlock } from "@aws-sdk/client-bedrock-runtime";
import type { History } from "../../history/history.js";
import { answerFrom, isArrival, isQuestion, type Part } from "../../history/parts.js";
import { keyOf, type PastRow } from "../../history/past.js";
import { resultIn } from "../../support/converse/blocks.js";
import { outerIdOf } from "../../support/converse/decisions.js";
import type { Conversation } from "../changes.js";
import type { NamedIds } from "../journal.js";
import type { Log } from "../log.js";
import { Replica } from "../replica.js";

/** Every question of a conversation, oldest first. */
export function questionsOf({ history, base }: Conversation): PastRow[] {
  const whole = history.parts.filter(isQuestion).filter(({ id }) => id >= (base?.wholeFrom ?? 0));
  return [
    ...history.past.rowsOf("question"),
    ...whole.map(({ promptId, seq = Infinity }) => ({ key: keyOf("question", promptId), seq })),
  ];
}

/** What the entries from one to another add, both included. Its ids are not the conversation's own. */
export async function historyBetween(
  log: Log,
  { next }: Replica,
  from: number,
  last = Infinity,
): Promise<History> {
  const stretch = await log.read({ from, to: Math.min(last + 1, next.seq) });
  return new Replica(stretch).conversation.history;
}

/** The parts from an entry on, up to the end of an exchange that has an answer after the part which `isWanted`. */
async function answeredFrom(log: Log, replica: Replica, seq: number, isWanted: (part: Part) => boolean) {
  const ends = questionsOf(replica.conversation).filter((question) => question.seq > seq);
  for (let index = 0; ; index = 2 * index + 1) {
    const { parts } = await historyBetween(log, replica, seq, ends[index]?.seq);
    const at = parts.findIndex(isWanted);
    if (at < 0 || !ends[index] || answerFrom(parts, parts.findLastIndex(isWanted)))
      return at < 0 ? [] : parts.slice(at);
  }
}

/** The parts that a snapshot has left out, from each of these questions and calls to its answer. */
export async function recall(
  log: Log,
  replica: Replica,
  { promptId, toolUseIds = [] }: NamedIds,
): Promise<Part[]> {
  const { history } = replica.conversation;
  const { past } = history;
  const isWanted = (part: Part): boolean =>
    (isQuestion(part) && (part.promptId === promptId || (part.earlier ?? []).some(isWanted))) ||
    (isArrival(part) && (part.name === promptId || toolUseIds.includes(outerIdOf(part.name)))) ||
    part.content.some(({ toolUse }) => toolUse && toolUseIds.includes(toolUse.toolUseId ?? ""));
  const isPast = promptId !== undefined && history.indexOfQuestion(promptId) < 0;
  const found = [
    ...(isPast ? [...past.seqsOf("question", promptId), ...past.seqsOf("delivery", promptId)] : []),
    ...toolUseIds.flatMap((id) => [...past.seqsOf("call", id), ...past.seqsOf("delivery", id)]),
  ];
  // A regenerate can be replayed only from its question on.
  const seqs = new Set(
    found.map((seq) => past.rowsOf("question").findLast((row) => row.seq <= seq)?.seq ?? 0),
  );
  const parts: Part[][] = [];
  for (const seq of [...seqs].sort((a, b) => a - b))
    parts.push(await answeredFrom(log, replica, seq, isWanted));
  return parts.flat();
}

export async function recallResult(
  log: Log,
  replica: Replica,
  toolUseId: string,
): Promise<ToolResultBlock | undefined> {
  const { past } = replica.conversation.history;
  for (const seq of past.seqsOf("call", toolUseId)) {
    const last = past.rowsOf("call", "question").find((row) => row.seq > seq)?.seq ?? replica.from;
    const result = resultIn((await historyBetween(log, replica, seq, last)).messages, toolUseId);
    if (result) return result;
  }
  return undefined;
}

/** The entry from before which the log must be read to go back to a question, unless what has been read is enough. */
export function depthOf(promptId: string, { history, base }: Conversation): number | undefined {
  const { parts, past } = history;
  const question = parts[history.indexOfQuestion(promptId)];
  if (question) return question.id < (base?.since ?? 0) ? question.seq : undefined;
  const [seq] = past.seqsOf("question", promptId);
  // It is gone, so this may repeat the edit that took its place.
  const isEditPast =
    base &&
    past.has("goneQuestion", promptId) &&
    !parts.some((part) => isQuestion(part) && part.replaces === promptId);
  return seq ?? (isEditPast ? 0 : undefined);
}
