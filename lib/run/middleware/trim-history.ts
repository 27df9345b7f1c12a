import { tokenScaleOf, traitsOf } from "../../bedrock/families/families.js";
import { fixedTokensOf } from "../../support/converse/usage.js";
import { historyShortened } from "../../support/converse/warnings.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { sharedLength } from "../../view/blocks.js";
import { Trimming } from "../../view/trimming.js";
import { OWN, type OwnHandle } from "../hooks.js";
import type { Middleware } from "../options.js";

const TRIMMED = /* @__PURE__ */ historyShortened("it is over trimHistory's maxTokens");

/**
 * Middleware that keeps each request inside `maxTokens`, by estimate. It clears old results first, then drops whole
 * steps, and the users' own words last. The returned and stored history stays whole.
 */
export function trimHistory({ maxTokens }: { maxTokens: number }): Middleware {
  if (!(maxTokens >= 1)) throw new RangeError("trimHistory needs maxTokens from 1 up.");
  const trimmings = new WeakMap<object, Trimming>();
  return {
    model(request, next, run) {
      const scale = tokenScaleOf(traitsOf(request.modelId ?? ""));
      const fixedTokens = Math.ceil(scale * fixedTokensOf(request));
      if (fixedTokens >= maxTokens) {
        throw invalidRequest(
          `The tools and system take about ${fixedTokens} tokens, and trimHistory's maxTokens is ${maxTokens}. Raise it, or offer fewer tools.`,
        );
      }
      const hookMessages = (run as OwnHandle)[OWN].hookMessages;
      const blocks = hookMessages.takeBack(request.messages);
      // In whole steps, so that a small change to `system` does not move the cuts.
      const limit = Math.floor((100 * (maxTokens - fixedTokens)) / maxTokens) * (maxTokens / 100 / scale);
      const known = trimmings.get(hookMessages);
      const trimming = known?.canGoOn(blocks, limit) ? known : new Trimming(limit);
      trimmings.set(hookMessages, trimming);
      const kept = trimming.trimmed(blocks, (warning) => {
        if (warning.code !== TRIMMED.code) run.warn(warning);
      });
      hookMessages.trimmedAt = trimming.cutAt;
      if (sharedLength(blocks, kept) === blocks.length) return next();
      run.warn(TRIMMED);
      return next({ ...request, messages: hookMessages.handOut(kept) });
    },
  };
}
