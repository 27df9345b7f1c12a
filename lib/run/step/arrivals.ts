// What has arrived from outside the turns: how it joins the history, and how it leaves again if it is to blame.
import { isSameArrival } from "../../history/arrivals.js";
import { isArrival, isReply, type Arrival } from "../../history/parts.js";
import type { Warning } from "../../support/converse/warnings.js";
import { deepCopy } from "../../support/values.js";
import type { Run } from "../run.js";

const WITHDRAWN: Record<Arrival["kind"], Warning> = {
  steering: {
    code: "steering_withdrawn",
    message: "A message from steer was blocked or refused, so it was withdrawn.",
  },
  late: {
    code: "text_left_out",
    message: "A call's late result was blocked or refused, so it was withdrawn.",
  },
};

/** Has what waits join the history, less anything that is set aside. */
export function deliver(
  { journal, history, handover, suspects, emit }: Run,
  kinds: Arrival["kind"][] = ["steering", "late"],
): void {
  for (const arrival of history.waiting) {
    const { kind, name } = arrival;
    if (!kinds.includes(kind) || suspects.some((suspect) => isSameArrival(suspect, arrival))) continue;
    const content = handover.repairer.prompt(arrival.content);
    journal.record({ type: "deliver", ...arrival, content });
    if (kind === "steering") emit(() => ({ type: "steered", promptId: name, content: deepCopy(content) }));
  }
}

/**
 * For a request that was blocked or refused. It sets aside the newest arrival that no model has taken, so that the next
 * request shows whether that was to blame, and gives whether there was one.
 */
export function suspectArrival(run: Run): boolean {
  const { history, journal, suspects } = run;
  const unanswered = history.parts.slice(history.parts.findLastIndex(isReply) + 1);
  const arrival = unanswered.findLast(isArrival);
  if (!arrival) return false;
  const { kind, name } = arrival;
  suspects.push({ kind, name });
  journal.record({ type: "undeliver", kind, name, isWithdrawn: false });
  // The model has taken all the rest already.
  if (unanswered.length === 1) convictSuspect(run);
  return true;
}

/** For a request that was answered. What was set aside last made the difference, and the others go back in. */
export function convictSuspect({ journal, suspects, warn }: Run): void {
  const guilty = suspects.splice(0).at(-1);
  if (!guilty) return;
  journal.record({ type: "undeliver", ...guilty, isWithdrawn: true });
  warn(WITHDRAWN[guilty.kind]);
}
