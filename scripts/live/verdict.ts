import type { ConversationResult } from "converse-tools";
import type { Traits } from "../../lib/bedrock/families/families.js";
import type { Probe } from "./probes.js";
import type { Recorded } from "./recorder.js";

export interface Verdict {
  kind: "agrees" | "adapted" | "differs" | "unclear";
  evidence: string[];
}

/** Compares what happened in a conversation with what the table says of the model. */
export function judge(
  probe: Probe,
  traits: Traits,
  outcome: ConversationResult | Error,
  exchanges: Recorded[],
): Verdict {
  const refusals = exchanges.flatMap(refusalIn);
  if (outcome instanceof Error) {
    // A model that refuses the plainest request has a wrong id, not a wrong row.
    const kind = refusals.length > 0 && probe.traits.length > 0 ? "differs" : "unclear";
    return { kind, evidence: [...refusals, outcome.message] };
  }
  const warnings = outcome.warnings
    .filter(({ code }) => code !== probe.expectedWarning)
    .map(({ code, message }) => `${code}: ${message}`);
  const evidence = [...refusals, ...warnings];
  const isOffered = probe.traits.every((name) => traits[name] && traits[name] !== "none");
  if (refusals.length > 0 || (isOffered && warnings.length > 0)) return { kind: "differs", evidence };
  if (outcome.status !== "done") return { kind: "unclear", evidence: [`It ended as ${outcome.status}.`] };
  if (!isOffered) return { kind: "adapted", evidence };

  const calls = outcome.messages.flatMap(({ content = [] }) => content.filter((block) => block.toolUse));
  const isShown = calls.length >= probe.cities.length && (!probe.shows || probe.shows(outcome));
  if (isShown) return { kind: "agrees", evidence };
  return { kind: "unclear", evidence: ["Nothing was refused, but the replies did not show it."] };
}

function refusalIn({ status, response, eventStreamBase64 = "" }: Recorded): string[] {
  const stream = Buffer.from(eventStreamBase64, "base64").toString();
  const inStream = /validationException.*?"message":"((?:[^"\\]|\\.)*)"/s.exec(stream)?.[1];
  const message = inStream ?? response?.message ?? "";
  const isRefusal = inStream !== undefined || status === 400 || message.includes("prompt caching");
  return isRefusal ? [`refused: ${message}`] : [];
}
