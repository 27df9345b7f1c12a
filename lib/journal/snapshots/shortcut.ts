// When a run leaves something behind that spares later readers most of the log.
import { isQuestion } from "../../history/parts.js";
import { Past } from "../../history/past.js";
import { storedSizeOf } from "../../support/json/stored-form.js";
import type { Entry } from "../entries.js";
import type { Replica } from "../replica.js";
import { snapshotOf } from "./snapshot.js";

/** A snapshot that saves less is not worth its write. */
const MIN_SAVED_BYTES = 16_000;
/** A shorter chat is a page or two. */
const MIN_QUESTIONS = 50;
const MIN_UNINDEXED_BYTES = 64_000;
/** An index has about eight bytes for a question, so indexes add a tenth to a log at most. */
const UNINDEXED_BYTES_PER_QUESTION = 80;

type Shortcut = Pick<Entry, "snapshot" | "snapshotAt" | "index">;

export function shortcutFor(replica: Replica): Shortcut | undefined {
  if (replica.conversation.mayUndoEdit || replica.bytes < MIN_SAVED_BYTES) return undefined;
  return snapshotIfDue(replica) ?? indexIfDue(replica);
}

/** A later run would otherwise read over twice its size. */
function snapshotIfDue({ conversation, bytes: read, next }: Replica): Shortcut | undefined {
  const snapshot = snapshotOf(conversation);
  const bytes = storedSizeOf(snapshot);
  return read >= Math.max(2 * bytes, bytes + MIN_SAVED_BYTES)
    ? { snapshot, snapshotAt: next.seq }
    : undefined;
}

function indexIfDue({
  conversation: { history, base },
  bytes,
  bytesAtIndex,
  from,
}: Replica): Shortcut | undefined {
  const questions = base ? [] : history.parts.filter(isQuestion);
  const due = Math.max(MIN_UNINDEXED_BYTES, UNINDEXED_BYTES_PER_QUESTION * questions.length);
  if (questions.length < MIN_QUESTIONS || bytes - bytesAtIndex < due) return undefined;
  const ids = questions.map(({ promptId: id, seq }) => ({ kind: "question", id, seq }) as const);
  return { index: new Past().with(ids).text, snapshotAt: from || undefined };
}
