/** A call that waits for a decision. */
export interface PendingCall {
  toolUseId: string;
  name: string;
  /** As it would run: validated, with defaults and conversions applied. */
  input: Record<string, unknown>;
  /** A person's approval, or the result of an external tool. */
  waitsFor: "approval" | "result";
  /** For a sub-agent's call: the names of the `agentTool`s that lead to it, outermost first. */
  via?: string[];
}

/** A sub-agent's call as its parent knows it. No id that a model gives has a slash. */
export function asInnerCall<Call extends Pick<PendingCall, "toolUseId" | "via">>(
  call: Call,
  outer: { toolUseId?: string | undefined; name?: string | undefined },
): Call {
  return {
    ...call,
    toolUseId: `${outer.toolUseId}/${call.toolUseId}`,
    via: [outer.name ?? "", ...(call.via ?? [])],
  };
}

/** The id of the conversation's own call that an id is, or is inside of. */
export function outerIdOf(toolUseId: string): string {
  return toolUseId.split("/", 1)[0]!;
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

/** Those for the calls of one call's sub-agent, by the ids that it knows. */
export function decisionsInside(outerId: string, decisions: Decisions | undefined): Decisions {
  const inside = Object.entries(decisions || {}).filter(([id]) => id.startsWith(`${outerId}/`));
  return Object.fromEntries(inside.map(([id, decision]) => [id.slice(outerId.length + 1), decision]));
}
