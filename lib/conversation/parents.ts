import type { Budget } from "./tally.js";

/** What a sub-agent shares with the run whose tool started it. */
export interface Parent extends Budget {
  /** In epoch milliseconds. */
  endsAt: number;
}

/** By the tool's signal, which no other call has and which survives a copy of the tool's second argument. */
const parents = new WeakMap<AbortSignal, Parent>();

/** A tool in a caller's own loop has none. */
export function parentOf(call: { signal: AbortSignal } | undefined): Parent | undefined {
  return call && parents.get(call.signal);
}

export function setParent(call: { signal: AbortSignal }, parent: Parent): void {
  parents.set(call.signal, parent);
}
