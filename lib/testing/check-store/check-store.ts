import type { ConversationStore } from "../../journal/store.js";
import { withTimeout } from "../../support/abort.js";
import { isError } from "../../support/values.js";
import { Breach, Probe } from "./probe.js";
import { STORE_RULES } from "./rules.js";

const RULE_TIMEOUT_MS = 60_000;

/**
 * Rejects with the first rule that a store breaks. It writes about 2 MB under new ids that start with
 * `check-store-`, and removes them if the store has `delete`.
 */
export async function checkStore(store: ConversationStore): Promise<void> {
  const probe = new Probe(store);
  try {
    for (const { rule, check } of STORE_RULES) {
      await withTimeout(RULE_TIMEOUT_MS, undefined, () => check(probe)).catch((error: unknown) => {
        throw brokenRule(rule, error);
      });
    }
  } finally {
    await withTimeout(RULE_TIMEOUT_MS, undefined, () => probe.cleanUp()).catch(() => {});
  }
}

function brokenRule(rule: string, cause: unknown): Error {
  const headline = `The store breaks the rule "${rule}".`;
  if (cause instanceof Breach) return new Error(`${headline} ${cause.message}`);
  return new Error(`${headline} A call failed: ${isError(cause) ? cause.message : String(cause)}`, { cause });
}
