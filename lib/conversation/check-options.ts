import * as sdk from "@aws-sdk/client-bedrock-runtime";
import { MODEL_FAMILIES } from "../bedrock/families.js";
import { invalidRequest } from "../messages/conversation-error.js";
import { isRecord } from "../support/values.js";
import { toolSetBehind } from "../tools/tool-set.js";
import type { ConversationOptions } from "./options.js";

type OwnOption = Exclude<keyof ConversationOptions, keyof sdk.ConverseRequest>;

/** A record, so that the compiler knows when one is missing. */
const OWN_OPTIONS: Record<OwnOption, true> = {
  ...{ toolbox: true, prompt: true, promptId: true, regenerate: true, replace: true, decisions: true },
  ...{ fallbackModels: true, recover: true, stopWhen: true, lastAnswer: true, parent: true },
  ...{ client: true, retry: true, timeouts: true, modelFamily: true, output: true, cache: true },
  ...{ context: true, signal: true, deadline: true, maxSteps: true, tokenBudget: true, onEvent: true },
  ...{ store: true, conversationId: true, middleware: true, checkpoints: true },
};

/** The installed SDK's own list. It drops any other field without a word. */
const REQUEST_FIELDS = new Set<string>(sdk.ConverseRequest$?.[4]);

const MISPLACED: [names: RegExp, place: string][] = [
  [/^(max_?(output_?)?tokens|temperature|top_?p|stop(_?sequences)?)$/i, "Put it in inferenceConfig."],
  [/^(top_?k|thinking|reasoning)$/i, "Put it in additionalModelRequestFields."],
  [/^tool_?choice$/i, "Put it in toolConfig."],
  [/^tools$/, "Pass toolbox: createToolbox([...])."],
  [/^(concurrency|timeoutMs|maxResultChars|formatError|onToolError)$/, "Pass it to createToolbox."],
  [/^abortSignal$/, "Pass it as signal."],
];

export function isOwnOption(name: string): boolean {
  return Object.hasOwn(OWN_OPTIONS, name);
}

/** @throws ConversationError `invalid_request`, for the first option that is wrong. */
export function checkOptions<Context>(options: ConversationOptions<Context>): void {
  const { modelId, toolbox, modelFamily, retry, timeouts, decisions } = options;
  demand(isName(modelId), "Set modelId to a model's id, an inference profile or an ARN.");
  checkNames(options);
  demand(!toolbox || toolSetBehind(toolbox.runTool), "toolbox must come from createToolbox([...]).");
  demand(
    atLeast(0, options.maxSteps, options.tokenBudget),
    "maxSteps and tokenBudget must be numbers from 0 up.",
  );
  demand(!options.stopWhen || typeof options.stopWhen === "function", "stopWhen must be a function.");
  demand(
    !options.parent || (options.parent.signal && typeof options.parent.progress === "function"),
    "parent must be the second argument of a tool's run.",
  );
  demand(atLeast(1, retry?.maxAttempts), "retry.maxAttempts must be a number from 1 up.");
  demand(atLeast(0, retry?.baseDelayMs), "retry.baseDelayMs must be a number from 0 up.");
  demand(atLeast(1, timeouts?.requestMs, timeouts?.idleMs), "timeouts must be numbers from 1 up.");
  demand(
    !modelFamily || MODEL_FAMILIES.includes(modelFamily),
    `modelFamily must be one of ${MODEL_FAMILIES.join(", ")}.`,
  );
  demand(
    !decisions || (isRecord(decisions) && Object.values(decisions).every(isDecision)),
    "decisions must be by toolUseId, each { approved, reason? }, { approved: true, input }, { result } or { error }.",
  );
  for (const { modelId, client, modelFamily, ...fields } of options.fallbackModels ?? []) {
    demand(isName(modelId), "Each of fallbackModels needs a modelId.");
    demand(
      !client || typeof client.send === "function",
      "A fallback model's client must be a BedrockRuntimeClient.",
    );
    demand(
      !modelFamily || MODEL_FAMILIES.includes(modelFamily),
      "A fallback model has an unknown modelFamily.",
    );
    const own = Object.keys(fields).find(
      (name) => isOwnOption(name) || name === "messages" || name === "toolConfig",
    );
    demand(!own, `A fallback model cannot have its own \`${own}\`.`);
    checkNames(fields);
  }
  checkStoreOptions(options);
}

function checkNames(options: object): void {
  // An SDK without that list is too old, which the first model call says in better words.
  if (REQUEST_FIELDS.size === 0) return;
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || isOwnOption(name) || REQUEST_FIELDS.has(name)) continue;
    const place = MISPLACED.find(([names]) => names.test(name))?.[1];
    const advice = place ?? "Check its spelling. If it is a new field of Converse, update the AWS SDK.";
    throw invalidRequest(`There is no option \`${name}\`. ${advice}`);
  }
}

function checkStoreOptions<Context>(options: ConversationOptions<Context>): void {
  const { store, conversationId, messages, prompt, promptId, regenerate, replace } = options;
  demand(
    store ? isName(conversationId) : !conversationId,
    "Pass store and a conversationId string together.",
  );
  demand(!store || !messages?.length, "Pass either messages or a store, not both.");
  const ids = [promptId, regenerate, replace].filter((id) => id !== undefined);
  demand(ids.every(isName), "promptId, regenerate and replace must be strings that are not blank.");
  demand(store || !(regenerate ?? replace), "regenerate and replace need a store.");
  demand(!regenerate || (prompt === undefined && !replace), "regenerate takes neither a prompt nor replace.");
  demand(!replace || prompt !== undefined, "replace needs a prompt.");
  demand(
    !options.checkpoints || (!store && !options.deadline),
    "Leave out `store` and `deadline`: the durable engine takes their place.",
  );
}

function isDecision(decision: unknown): boolean {
  if (!isRecord(decision)) return false;
  const { approved, reason, input } = decision;
  const fields = Object.keys(decision);
  if (!("approved" in decision))
    return fields.length === 1 && (fields[0] === "result" || fields[0] === "error");
  return (
    fields.every((field) => ["approved", "reason", "input"].includes(field)) &&
    typeof approved === "boolean" &&
    (reason === undefined || typeof reason === "string") &&
    (input === undefined || (approved && isRecord(input)))
  );
}

function demand(holds: unknown, otherwise: string): void {
  if (!holds) throw invalidRequest(otherwise);
}

function isName(value: unknown): boolean {
  return typeof value === "string" && value.trim() !== "";
}

function atLeast(least: number, ...values: unknown[]): boolean {
  return values.every((value) => value === undefined || (typeof value === "number" && value >= least));
}
