// What one step keeps of its request, by which the next one finds a broken cache and measures its own size.
import { createHash } from "node:crypto";
import { cachedPartOf } from "../../bedrock/cache-points.js";
import { tokenScaleOf } from "../../bedrock/families/families.js";
import type { Sent } from "../../journal/changes.js";
import { fixedTokensOf } from "../../support/converse/usage.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { toJsonText } from "../../support/json/json-text.js";
import { idAfter, tokensOfView } from "../../view/blocks.js";
import type { Plan } from "../hooks.js";
import type { Run } from "../run.js";
import type { ModelAnswer } from "./models.js";

type Part = keyof Sent["cached"];

/** In the order in which the cache reads them, each with what a warning calls it. */
const PARTS: [Part, string][] = [
  ["tools", "the tools"],
  ["system", "system"],
  ["settings", "a setting, such as thinking or toolChoice,"],
  ["messages", "a message"],
];

const NOTHING = "-";

/** A toolbox gives the same objects at every step, and may have hundreds. */
const toolPrints = new WeakMap<object, string>();

/** Also warns if this request has changed what the last one had cached. */
export function noteSent(run: Run, plan: Plan, answer: ModelAnswer, { isCompacted = false }): Sent {
  const { modelId, model, wanted, outgoing, inputTokens } = answer;
  const last = run.journal.conversation.lastSent;
  const until = idAfter(wanted.blocks);
  // A fallback has fields of its own, even if it is the same model.
  const watched = answer.fallbacks > 0 ? [] : PARTS;
  const printsBefore = printerOf(run, answer);
  const hasSameView = run.hookMessages.trimmedAt < (last?.until ?? -1);
  const before = last?.modelId === modelId ? last.cached : {};
  const now = printsBefore(last?.until ?? 0);
  const changed = watched.find(
    ([part]) => before[part] && before[part] !== now[part] && (part !== "messages" || hasSameView),
  );
  if (changed) {
    const message = `The prompt cache was missed, since ${changed[1]} changed after the last step. Keep the start of a request the same.`;
    run.warn({ code: "cache_broken", message });
  }

  const { leastCached } = model.traits;
  const reach = cachedPartOf(outgoing.request);
  const estimate = () =>
    tokenScaleOf(model.traits) * (fixedTokensOf(outgoing.request) + tokensOfView(outgoing.shown));
  const isCached = reach && (inputTokens >= leastCached || estimate() >= leastCached);
  const parts = watched
    .slice(0, isCached ? PARTS.findIndex(([part]) => part === reach) + 1 : 0)
    // The hooks have also edited what the compaction took away, which the next step will not show them.
    .filter(([part]) => part !== "messages" || !isCompacted);
  const prints = printsBefore(until);
  const cached = Object.fromEntries(parts.map(([part]) => [part, prints[part]]));
  return { modelId, until, tokens: inputTokens, fixedTokens: fixedTokensOf(plan.request), cached };
}

/**
 * Gives the fingerprints of the request up to a block's id. They are of the request as the hooks left it, so that
 * nothing which the library changes itself is in them.
 */
function printerOf(
  { options, hookMessages }: Run,
  { wanted }: ModelAnswer,
): (until: number) => Sent["cached"] {
  const { system, toolConfig, additionalModelRequestFields, outputConfig } = wanted.request;
  // The caller's own choice binds only the first step.
  const toolChoice =
    toolConfig?.toolChoice === options.toolConfig?.toolChoice ? undefined : toolConfig?.toolChoice;
  const settings = [additionalModelRequestFields, outputConfig, toolChoice];
  const fixed = {
    tools: inOrder(toolConfig?.tools?.map(printOfTool).join()),
    system: inOrder(system),
    settings: inOrder(settings.some(Boolean) ? settings : undefined),
  };
  return (until) => {
    const edits = [...hookMessages.edits].filter(([id]) => id < until).sort(([a], [b]) => a - b);
    return { ...fixed, messages: edits.length > 0 ? fingerprint(edits) : NOTHING };
  };
}

function printOfTool(tool: object): string {
  const print = toolPrints.get(tool) ?? inOrder(tool);
  toolPrints.set(tool, print);
  return print;
}

/** To the cache, the same keys in another order are another prefix. */
function inOrder(value: unknown): string {
  if (value === undefined) return NOTHING;
  return createHash("sha256").update(toJsonText(value)).digest("base64url").slice(0, 12);
}
