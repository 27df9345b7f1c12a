import type { Item } from "./table.js";

/**
 * When a conversation ends, as each item records it. Times are epoch seconds. Without `idleSeconds` there is
 * only `expiresAt`, which is then the end and the fixed limit too.
 */
export interface Lifetime {
  /** When DynamoDB's TTL may remove the item. No item of a conversation goes before its newest entry's `endsAt`. */
  expiresAt?: number;
  /** When the conversation ends, unless another entry follows. */
  endsAt?: number;
  /** The end that `ttlSeconds` set, which no entry moves. */
  limitAt?: number;
  idleSeconds?: number;
  /** When `idleSeconds` first applied. */
  beganAt?: number;
}

export interface Limits {
  ttlSeconds?: number;
  idleSeconds?: number;
}

const LIFETIME_ATTRIBUTES = ["expiresAt", "endsAt", "limitAt", "idleSeconds", "beganAt"] as const;

export const now = () => Date.now() / 1000;

export function readLifetime(item: Item): Lifetime {
  const names = LIFETIME_ATTRIBUTES.filter((name) => item[name]);
  const lifetime: Lifetime = Object.fromEntries(names.map((name) => [name, Number(item[name]?.N)]));
  if (lifetime.idleSeconds) return lifetime;
  return { ...lifetime, endsAt: lifetime.expiresAt, limitAt: lifetime.expiresAt };
}

export function toAttributes(lifetime: Lifetime): Item {
  const names = LIFETIME_ATTRIBUTES.filter((name) => Number.isFinite(lifetime[name]));
  return Object.fromEntries(names.map((name) => [name, { N: `${lifetime[name]}` }]));
}

export function lifetimeAttributes(item: Item): Item {
  return Object.fromEntries(LIFETIME_ATTRIBUTES.flatMap((name) => (item[name] ? [[name, item[name]]] : [])));
}

export function hasPassed(time: number | undefined): boolean {
  return time !== undefined && time <= now();
}

/** The lifetime of a new entry. The first has no `previous`. With `idleSeconds`, a renewal sets its `expiresAt`. */
export function nextLifetime(limits: Limits, previous?: Lifetime): Lifetime {
  const limitAt = fixedLimit(limits, previous);
  const idleSeconds = limits.idleSeconds ?? previous?.idleSeconds;
  if (!idleSeconds) return { expiresAt: limitAt };

  const beganAt = previous?.beganAt ?? now();
  const endsAt = Math.min(now() + idleSeconds, limitAt);
  return { endsAt, limitAt, idleSeconds, beganAt };
}

function fixedLimit({ ttlSeconds, idleSeconds }: Limits, previous?: Lifetime): number {
  if (!previous) return Math.ceil(now() + (ttlSeconds ?? Infinity));
  const isLifted = idleSeconds !== undefined && ttlSeconds === undefined;
  return isLifted ? Infinity : (previous.limitAt ?? Infinity);
}

/** An item that is kept for longer. Its `endsAt` gets no later, since only a new entry counts as use. */
export function renewed(item: Item, next: Lifetime): Item {
  const endsAt = Math.min(readLifetime(item).endsAt ?? Infinity, next.endsAt ?? Infinity);
  return { ...item, ...toAttributes({ ...next, endsAt }) };
}
