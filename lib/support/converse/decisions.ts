/** A call that waits for a decision. */
export interface PendingCall {
  toolUseId: string;
  name: string;
  /** As it would run: validated, with defaults and conversions applied. */
  input: Record<string, unknown>;
  /** A person's approval, or the result of an external tool. */
  waitsFor: "approval" | "result";
}

export type Approval =
  /** With `input`, the call runs on that in place of the model's. */
  | { approved: true; reason?: string; input?: Record<string, unknown> }
  /** The model is told the `reason` for a refusal. */
  | { approved: boolean; reason?: string; input?: undefined };

/** What became of an external call. */
export type ExternalOutcome = { result: unknown } | { error: unknown };

export type Decision = Approval | ExternalOutcome;

/** By `toolUseId`. */
export type Decisions = Record<string, Decision>;

export function isExternalOutcome(decision: Decision | undefined): decision is ExternalOutcome {
  return decision !== undefined && ("result" in decision || "error" in decision);
}

/** Only a clear yes counts. */
export function isApproved(decision: Decision | undefined): decision is Approval {
  return decision !== undefined && !isExternalOutcome(decision) && decision.approved === true;
}

/** Approving an external call does not give it its result. */
export function stillWaits({ waitsFor }: PendingCall, decision: Decision | undefined): boolean {
  return decision === undefined || (waitsFor === "result" && isApproved(decision));
}
