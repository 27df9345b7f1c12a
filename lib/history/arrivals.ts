import { isArrival, type Arrival, type Draft, type Part } from "./parts.js";

export type ArrivalId = Pick<Arrival, "kind" | "name">;

export function isSameArrival(one: ArrivalId, other: ArrivalId): boolean {
  return one.kind === other.kind && one.name === other.name;
}

export function keyOfArrival({ kind, name }: ArrivalId): string {
  return `${kind} ${name}`;
}

/** As they wait again, once they have left the history. */
export function arrivalsIn(parts: readonly Part[]): Draft<Arrival>[] {
  return parts.filter(isArrival).map(({ kind, name, at, content }) => ({ kind, name, at, content }));
}

/** What a model is shown after a question that the user stopped, once another follows. */
export function stopMarkOf(text: string | undefined): Draft {
  const mark = text?.trim()
    ? `${text.toWellFormed()}\n\n[The user stopped this answer here.]`
    : "[The user stopped this request before it was answered.]";
  return { kind: "reply", content: [{ text: mark }], isStopMark: true };
}
