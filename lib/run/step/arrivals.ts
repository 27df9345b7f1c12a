// What has arrived from outside the turns: how it joins the history, and how a message leaves it again if it is to blame.
import type { ArrivalId } from "../../history/arrivals.js";
import { isReply, type Arrival } from "../../history/parts.js";
import { deepCopy, isSameData } from "../../support/values.js";
import type { Run } from "../run.js";

const WITHDRAWN = {
  code: "steering_withdrawn",
  message: "A message from steer was blocked or refused, so it was withdrawn.",
};

/** Has what waits join the history, less any message that is set aside. */
export function deliver(
  { journal, history, handover, suspects, emit }: Run,
  kinds: Arrival["kind"][] = ["steering", "late"],
): void {
  for (const { kind, name, content: given } of history.waiting) {
    if (!kinds.includes(kind) || (kind === "steering" && suspects.includes(name))) continue;
    const content = handover.repairer.prompt(given);
    journal.record({
      type: "deliver",
      kind,
      name,
      content: isSameData(content, given) ? undefined : content,
    });
    if (kind === "steering") emit(() => ({ type: "steered", promptId: name, content: deepCopy(content) }));
  }
}

/**
 * For a request that was blocked or refused. It sets aside the newest message that no model has taken, so that the next
 * request shows whether that was to blame, and gives whether there was one.
 */
export function suspectSteering(run: Run): boolean {
  const { history, journal, suspects } = run;
  const unanswered = history.parts.slice(history.parts.findLastIndex(isReply) + 1);
  const message = unanswered.findLast((part): part is Arrival => part.kind === "steering");
  if (!message) return false;
  suspects.push(message.name);
  journal.record({ type: "undeliver", ...steeringNamed(message.name), isWithdrawn: false });
  // The model has taken all the rest already.
  if (unanswered.length === 1 && history.parts.length > 0) convictSuspect(run);
  return true;
}

/** For a request that was answered. The message that was set aside last made the difference, and the others go back in. */
export function convictSuspect({ journal, suspects, warn }: Run): void {
  const name = suspects.splice(0).at(-1);
  if (name === undefined) return;
  journal.record({ type: "undeliver", ...steeringNamed(name), isWithdrawn: true });
  warn(WITHDRAWN);
}

function steeringNamed(name: string): ArrivalId {
  return { kind: "steering", name };
}
