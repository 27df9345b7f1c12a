// What one step keeps of its request, by which the next one finds a broken cache and measures its own size.
import { hash } from "node:crypto";
import { cachedPartOf } from "../../bedrock/cache-points.js";
import { tokenScaleOf } from "../../bedrock/families/families.js";
import type { Sent } from "../../journal/changes.js";
import { fixedTokensOf } from "../../support/converse/usage.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { toJsonText } from "../../support/json/json-text.js";
import { idAfter, tokensOfView } from "../../view/blocks.js";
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
export function noteSent(
  run: Run,
  answer: ModelAnswer,
  { fixedTokens, isCompacted }: { fixedTokens: number; isCompacted: boolean },
): Sent {
  const { modelId, wanted, inputTokens } = answer;
  const until = idAfter(wanted.blocks);
  const sent = { modelId, until, tokens: inputTokens, fixedTokens, cached: {} };
  // A fallback has fields of its own, even if it is the same model.
  if (answer.fallbacks > 0) return sent;

  const last = run.journal.conversation.lastSent;
  const before = last?.modelId === modelId ? last.cached : {};
  // The hooks have also edited what the compaction took away, which the next step will not show them.
  const parts = partsCachedBy(answer).filter((part) => part !== "messages" || !isCompacted);
  if (parts.length === 0 && Object.keys(before).length === 0) return sent;

  const printsBefore = printerOf(run, answer);
  const hasSameView = run.hookMessages.trimmedAt < (last?.until ?? -1);
  const now = printsBefore(last?.until ?? 0);
  const changed = PARTS.find(
    ([part]) => before[part] && before[part] !== now[part] && (part !== "messages" || hasSameView),
  );
  if (changed) {
    const message = `The prompt cache was missed, since ${changed[1]} changed after the last step. Keep the start of a request the same.`;
    run.warn({ code: "cache_broken", message });
  }

  const prints = printsBefore(until);
  return { ...sent, cached: Object.fromEntries(parts.map((part) => [part, prints[part]])) };
}

function partsCachedBy({ model: { traits }, outgoing, inputTokens }: ModelAnswer): Part[] {
  const { request, shown, hasDefaultPoints } = outgoing;
  const reach = cachedPartOf(request);
  if (!reach) return [];
  // Only a request that is long enough gets default points.
  const isLongEnough =
    hasDefaultPoints ||
    inputTokens >= traits.leastCached ||
    tokenScaleOf(traits) * (fixedTokensOf(request) + tokensOfView(shown)) >= traits.leastCached;
  const parts = PARTS.map(([part]) => part);
  return isLongEnough ? parts.slice(0, parts.indexOf(reach) + 1) : [];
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
  return hash("sha256", toJsonText(value), "base64url").slice(0, 12);
}
