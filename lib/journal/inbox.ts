// Messages for the run that holds a conversation's lease, which anyone may leave in its log.
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { readPrompt } from "../history/prompt.js";
import { ConversationError, invalidRequest } from "../support/errors/conversation-error.js";
import { isName, isRecord } from "../support/values.js";
import type { Change } from "./changes.js";
import { newWriter } from "./entries.js";
import { Log } from "./log.js";
import { Replica } from "./replica.js";
import type { ConversationStore } from "./store.js";

const PATIENCE_MS = 3000;
/** A run that saves all the time may win many races in a row. */
const LONGEST_RACE_MS = 10_000;

/**
 * Asks the run at work on a conversation to stop, from any process, and resolves to whether there was one. With
 * `promptId`, it stops only the run for that question. It does not wait for the run to end.
 */
export async function stopRun(
  store: ConversationStore,
  conversationId: string,
  options: { promptId?: string | undefined } = {},
): Promise<boolean> {
  const promptId = promptIdIn(options, conversationId);
  return leave(new Log(store, conversationId), { type: "stop" }, ({ holder, conversation }) => {
    const runsFor = holder.leasedFor ?? conversation.history.question?.promptId;
    return promptId === undefined || promptId === runsFor ? undefined : false;
  });
}

/**
 * Gives the run at work on a conversation a message from the user, for its next model call. If there is no such run,
 * it keeps nothing and resolves to `false`: send an ordinary prompt then. A repeat of `promptId` adds nothing.
 */
export async function steer(
  store: ConversationStore,
  conversationId: string,
  prompt: string | ContentBlock[],
  options: { promptId?: string | undefined } = {},
): Promise<boolean> {
  const promptId = promptIdIn(options, conversationId) ?? crypto.randomUUID();
  const content = readPrompt(prompt ?? "")!;
  const message = { type: "arrive", kind: "steering", name: promptId, content, at: Date.now() } as const;
  return leave(new Log(store, conversationId), message, ({ conversation: { history }, isLeased }) => {
    // The prompt that the caller then sends has the same id, so it goes on and adds nothing.
    if (!isLeased && history.hasUnansweredQuestion) return false;
    const isQuestion = history.indexOfQuestion(promptId) >= 0 || history.past.has("question", promptId);
    return (isQuestion && isLeased) || history.hasArrived(message) ? true : undefined;
  });
}

/** Writes a change under another's lease, unless what the log holds `settles` the answer without it. */
async function leave(
  log: Log,
  change: Change,
  settles: (replica: Replica) => boolean | undefined,
): Promise<boolean> {
  const writer = newWriter();
  const giveUpAt = performance.now() + LONGEST_RACE_MS;
  let replica = await Replica.of(log);
  for (;;) {
    const settled = settles(replica);
    if (settled !== undefined || !replica.isLeased) return settled ?? false;
    if ((replica.holder.version ?? 3) < 3)
      throw conflict("The run at work is of an earlier release, which could not read the message.");

    const { leaseUntil, from, next } = replica;
    const entry = { writer, changes: [change], isAside: true, leaseUntil, snapshotAt: from || undefined };
    const found = await log.append(entry, next, PATIENCE_MS);
    if (found.hasLanded) return true;
    if (performance.now() > giveUpAt) throw conflict("Others kept writing to the conversation first.");
    if (replica.canTakeIn(found)) replica.takeIn(found);
    else replica = await Replica.of(log);
  }
}

/** An id that is passed in another way must not be taken for none, which means any run. */
function promptIdIn(options: unknown, conversationId: unknown): string | undefined {
  if (!isName(conversationId)) throw invalidRequest("conversationId must be a string that is not blank.");
  const { promptId, ...others } = isRecord(options) ? options : { options };
  if (Object.keys(others).length > 0 || (promptId !== undefined && !isName(promptId)))
    throw invalidRequest("The last argument must be { promptId }, with a string that is not blank.");
  return promptId as string | undefined;
}

function conflict(why: string): ConversationError {
  return new ConversationError("conflict", `${why} Nothing was written.`);
}
