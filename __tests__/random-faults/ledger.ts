import { resultsIn, said } from "../support/helpers.js";

export const LIMIT = 5000;

/** What was allowed and what happened, kept apart from the library. A call is known by the `n` in its input. */
export function newLedger(seen) {
  return {
    seen,
    /** By `n`: the tools that the call's step offered. A call of a cut or failed reply has none. */
    offered: new Map(),
    approvals: [],
    effects: [],
    finished: [],
    /** The texts of the steering messages and late results that were accepted, and of those that a request held. */
    accepted: [],
    heard: new Set(),
    messagesSent: 0,
    withdrawals: 0,
    wasStopped: false,
    abort: () => {},
  };
}

export function decisionsFor(pending, ledger) {
  function decide({ name, input, waitsFor, via }) {
    if (via) ledger.seen.add("a sub-agent paused its parent");
    if (input.verdict === "refuse") {
      ledger.seen.add("a call was refused");
      return { approved: false };
    }
    if (waitsFor === "result") return { result: `supplied ${input.n}.` };
    const approved = input.verdict === "edit" ? { ...input, amount: 7000 } : input;
    ledger.approvals.push({ name, input: approved });
    return input.verdict === "edit" ? { approved: true, input: approved } : { approved: true };
  }
  return Object.fromEntries(pending.map((call) => [call.toolUseId, decide(call)]));
}

export function expectAllowedEffects({ effects, offered, approvals, seen }) {
  const numbers = effects.map(({ input }) => input.n);
  expect(numbers).toEqual([...new Set(numbers)]);
  for (const { name, input, isInner, wasHidden } of effects) {
    expect(wasHidden).toBe(false);
    // A resumed turn has a plan of its own, so a hook may rename a call to a tool that only this plan has.
    if (name === "rare" && input.change === "toRare") expect(offered.get(input.n)).not.toEqual([]);
    else expect(offered.get(input.n)).toContain(name);
    seen.add("a tool ran");
    if (input.note) seen.add("a changed call ran");
    if (name === "ask" || (name === "pay" && input.amount > LIMIT)) {
      expect(approvals).toContainEqual({ name, input });
      seen.add(input.verdict === "edit" ? "edited input ran" : "an approved call ran");
      if (isInner) seen.add("a sub-agent's approved call ran");
    }
  }
}

export function expectFinishedResults(messages, { finished, seen }) {
  const text = resultsIn(messages).map(said).join();
  for (const n of finished) expect(text).toContain(`done ${n}.`);
  if (text.includes("supplied")) seen.add("an external result was taken");
}

/** A message that an edit or a regenerate drops, or a compaction, has been heard before. */
export function expectEachMessageHeard({ accepted, heard, withdrawals, seen }, { messages }) {
  expect(accepted.filter((text) => !heard.has(text))).toEqual([]);
  expect(JSON.stringify(messages)).not.toContain("Blocked ");
  if (withdrawals > 0) seen.add("a message was withdrawn");
  if ([...heard].some((text) => text.startsWith("late"))) seen.add("a late result reached the model");
}
