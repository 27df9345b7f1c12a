// With `idleSeconds`, each entry moves the conversation's end, and every item's `expiresAt` must stay ahead of that.
// A new `expiresAt` costs as much as writing the item again. So items get a margin, and a sweep renews them a few at
// each append, well before the margin is used up.
import { now, type Lifetime } from "./lifetime.js";
import type { Item } from "./table.js";

/** A renewal in progress. Each entry records it for the next append, so one that fails leaves no false record. */
export interface Sweep {
  /** The `expiresAt` that it gives. */
  target: number;
  /** No item expires before this meanwhile. */
  keptUntil: number;
  /** The lowest `seq` that it has yet to look at. */
  next: string;
  /** The highest. Later entries are written with the target. */
  last: number;
  /** Write units that it may spend. A large item leaves a debt, which the next appends work off. */
  credit: number;
  /** Some items are from before `idleSeconds`, and may have no `expiresAt` at all. */
  isChangeover: boolean;
}

export type IdleLifetime = Required<Omit<Lifetime, "expiresAt">>;

/** One `idleSeconds` lets the user come back at the last moment, and the other is for a sweep to work in. */
const MARGIN_IN_IDLES = 2;
/**
 * A sweep rewrites as much as the appends write, so in steady use it doubles the conversation's age. Its target must
 * last until the end of the next sweep, at four times the age.
 */
const MARGIN_IN_AGES = 3;
/** What is to be left of the margin when a sweep ends. */
const SPARE_IN_IDLES = 1.5;

export function hasIdleLimit(lifetime: Lifetime): lifetime is IdleLifetime {
  return lifetime.idleSeconds !== undefined;
}

export function freshExpiry({ endsAt, limitAt, idleSeconds, beganAt }: IdleLifetime): number {
  const margin = MARGIN_IN_IDLES * idleSeconds + MARGIN_IN_AGES * Math.max(now() - beganAt, 0);
  return Math.min(Math.ceil(endsAt + margin), limitAt);
}

export function isSweepDue(
  keptUntil: number,
  { endsAt, limitAt, idleSeconds, beganAt }: IdleLifetime,
): boolean {
  const sweepSeconds = now() - beganAt;
  return keptUntil < Math.min(endsAt + sweepSeconds + SPARE_IN_IDLES * idleSeconds, limitAt);
}

/** The latest end that the entry after this one can set. */
export function latestNextEnd({ endsAt, limitAt, idleSeconds }: IdleLifetime): number {
  return Math.min(endsAt + idleSeconds, limitAt);
}

export function readSweep({ sweep }: Item): Sweep | undefined {
  return sweep?.S === undefined ? undefined : (JSON.parse(sweep.S) as Sweep);
}

export function sweepAttribute(sweep: Sweep | undefined): Item {
  return sweep ? { sweep: { S: JSON.stringify(sweep) } } : {};
}
