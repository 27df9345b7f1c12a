// Some of a conversation's questions, for about what they cost to read.
import type { History } from "../history/history.js";
import { isQuestion } from "../history/parts.js";
import { keyOf, Past, type PastRow } from "../history/past.js";
import { statusOf, type ConversationStatus, type Excerpt } from "../history/transcript.js";
import { invalidRequest } from "../support/errors/conversation-error.js";
import type { Stretch } from "./entries.js";
import type { Log } from "./log.js";
import { historyBetween, questionsOf } from "./snapshots/recall.js";
import { backToSnapshot, Replica } from "./replica.js";

export interface Page {
  /** So many questions at most, the newest ones. Default: all. */
  last?: number | undefined;
  /** Only those before the question with this `promptId`. */
  before?: string | undefined;
}

interface ReadPage {
  state: ConversationStatus;
  excerpt: Excerpt;
  /** The conversation's, whether or not the page reaches it. */
  openTurn: History["openTurn"];
}

interface End {
  replica: Replica;
  /** The page, if these entries have it. */
  excerpt?: Excerpt | undefined;
  questions?: PastRow[];
}

/** A question and its answer are two entries, and each step with calls is two more. */
const ENTRIES_PER_QUESTION = 3;

export async function readPage(log: Log, { last = Infinity, before }: Page): Promise<ReadPage> {
  if (!(last >= 0 && (Number.isInteger(last) || last === Infinity)))
    throw invalidRequest("last must be a whole number from 0 up.");
  if (before !== undefined && typeof before !== "string") throw invalidRequest("before must be a promptId.");
  const { replica, excerpt, questions } = await readEnd(log, last, before);
  const { history } = replica.conversation;
  return {
    state: statusOf(history, replica.isLeased),
    excerpt:
      excerpt ??
      (await readByIndex(log, replica, questions ?? questionsOf(replica.conversation), { last, before })),
    openTurn: history.openTurn,
  };
}

/** Reads back from the end until it has the page, or comes to an index or a snapshot. */
async function readEnd(log: Log, last: number, before: string | undefined): Promise<End> {
  let end = await log.read({ last: 1 });
  const snapshotAt = end.entries.at(-1)?.snapshotAt ?? 0;
  for (let found = 0; last < Infinity && end.entries[0] && end.entries[0].seq > snapshotAt;) {
    const read = end.entries.length;
    const missing = Math.ceil((last + 1 - found) * Math.max(read / (found + 1), ENTRIES_PER_QUESTION));
    const count =
      before === undefined ? Math.min(missing, Math.max(read, 2 * last + 2)) : Math.max(read, 2 * last + 2);
    end = await log.readBack(end, Math.max(end.entries[0].seq - Math.max(count, 2), snapshotAt));
    if (end.entries[0]!.seq <= snapshotAt || goesBackFurther(end)) continue;
    const replica = new Replica(end);
    const { history } = replica.conversation;
    found = Math.min(history.parts.filter(isQuestion).length, last);
    const excerpt = excerptOf(history, last, before, { isFromStart: false });
    if (excerpt) return { replica, excerpt };
    const questions = before === undefined ? undefined : indexedQuestions(end, replica);
    if (questions) return { replica, questions };
  }
  const replica = new Replica(await backToSnapshot(log, end));
  const { history, base } = replica.conversation;
  return { replica, excerpt: excerptOf(history, last, before, { isFromStart: !base }) };
}

/** Every question: those that these entries ask, after those that an index among them has from before. */
function indexedQuestions({ entries }: Stretch, { conversation }: Replica): PastRow[] | undefined {
  const index = entries.findLast((entry) => entry.index !== undefined)?.index;
  const newest = questionsOf(conversation);
  if (index === undefined || !newest[0]) return undefined;
  return [...new Past(index).rowsOf("question").filter(({ seq }) => seq < newest[0]!.seq), ...newest];
}

/** Going back to a question that these entries do not have cannot be replayed from them. */
function goesBackFurther({ entries }: Stretch): boolean {
  const asked = new Set<string>();
  return entries
    .flatMap(({ changes }) => changes)
    .some((change) => {
      if (change.type === "question") asked.add(change.promptId);
      return (change.type === "replace" || change.type === "regenerate") && !asked.has(change.promptId);
    });
}

/** Nothing if the history may lack some of it. Its first question may have lost steps, or what it replaced. */
function excerptOf(
  history: History,
  last: number,
  before: string | undefined,
  { isFromStart }: { isFromStart: boolean },
): Excerpt | undefined {
  const end = before === undefined ? history.parts.length : history.indexOfQuestion(before);
  const count = history.parts.slice(0, Math.max(end, 0)).filter(isQuestion).length;
  return end >= 0 && (isFromStart || count > last) ? lastOf(history, last, end) : undefined;
}

function lastOf({ parts, openTurn, waiting }: History, last: number, end: number): Excerpt {
  const starts = parts.slice(0, end).flatMap((part, index) => (isQuestion(part) ? index : []));
  if (last === 0) return { parts: [] };
  return {
    parts: parts.slice(starts.length > last ? starts.at(-last) : 0, end),
    ...(end === parts.length && { openTurn, waiting }),
  };
}

async function readByIndex(
  log: Log,
  replica: Replica,
  questions: PastRow[],
  { last, before }: { last: number; before: string | undefined },
): Promise<Excerpt> {
  const wanted = before === undefined ? undefined : keyOf("question", before);
  const end = wanted ? questions.findLastIndex(({ key }) => key === wanted) : questions.length;
  if (end < 0)
    throw invalidRequest(
      `before is ${JSON.stringify(before)}, and the conversation has no such question, or no longer has it.`,
    );
  if (last === 0) return { parts: [] };

  const history = await historyBetween(
    log,
    replica,
    end > last ? questions[end - last]!.seq : 0,
    questions[end]?.seq,
  );
  if (before === undefined) return lastOf(history, last, history.parts.length);
  // If it is an edit, these entries end with the question that it replaced.
  const index = history.indexOfQuestion(before);
  return lastOf(history, last, index >= 0 ? index : history.parts.findLastIndex(isQuestion));
}
