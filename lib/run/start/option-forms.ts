// The form that each option must have, for callers whom no compiler checks.
import type { ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import { MODEL_FAMILIES } from "../../bedrock/families/families.js";
import { checkForm, FLAG, FUNCTION, listOf, type OptionForm } from "../../support/errors/option-form.js";
import { isName, isObject, isRecord, ownMember, tagOf } from "../../support/values.js";
import { toolSetBehind } from "../../tools/tool-set.js";
import type { ConversationOptions } from "../options.js";

const HOOKS = ["run", "plan", "model", "approval", "tool", "progress", "remark"];

type OwnOption = Exclude<keyof ConversationOptions, keyof ConverseRequest>;

const COUNT: OptionForm = [(value) => atLeast(0, value), "a number from 0 up"];
const ID: OptionForm = [isName, "a string that is not blank"];
/** For what is checked as it is read. */
const ANYTHING: OptionForm = [() => true, ""];
const CLIENT: OptionForm = [(value) => hasMethods(value, "send"), "a BedrockRuntimeClient"];
const FAMILY: OptionForm = [
  (value) => MODEL_FAMILIES.includes(value as never),
  `one of ${MODEL_FAMILIES.join(", ")}`,
];

/** A record, so that the compiler knows when one is missing. */
const OWN_OPTIONS: Record<OwnOption, OptionForm> = {
  toolbox: [
    (value) => isRecord(value) && toolSetBehind(value.runTool as never),
    "made by createToolbox([...])",
  ],
  prompt: ANYTHING,
  promptId: ID,
  promptMetadata: [isPlainRecord, "a plain object of JSON"],
  regenerate: ID,
  replace: ID,
  decisions: [
    (value) => isPlainRecord(value) && Object.values(value).every(isDecision),
    "a plain object by toolUseId, each { approved, reason? }, { approved: true, input }, { result } or { error }",
  ],
  fallbackModels: [listOf(isRecord), "a list of { modelId }"],
  recover: FLAG,
  stopWhen: FUNCTION,
  saveDrafts: FUNCTION,
  lastAnswer: FLAG,
  parent: [
    (value) => hasMethods(value, "progress") && isSignal(value.signal),
    "the second argument of a tool's run",
  ],
  client: CLIENT,
  retry: [
    (value) =>
      hasOnly(value, "maxAttempts", "baseDelayMs") &&
      atLeast(1, value.maxAttempts) &&
      atLeast(0, value.baseDelayMs),
    "an object, with retry.maxAttempts a number from 1 up and retry.baseDelayMs a number from 0 up",
  ],
  timeouts: [
    (value) => hasOnly(value, "requestMs", "idleMs") && atLeast(1, value.requestMs, value.idleMs),
    "{ requestMs, idleMs }, each a number from 1 up",
  ],
  modelFamily: FAMILY,
  output: ANYTHING,
  failOn: [listOf(isName), "a list of warning codes"],
  cache: [
    (value) =>
      value === true || (hasOnly(value, "ttl") && [undefined, "5m", "1h"].includes(value.ttl as string)),
    'true, false or { ttl: "5m" | "1h" }',
  ],
  compact: [
    (value) =>
      value === true ||
      (hasOnly(value, "atTokens", "keepTokens", "instructions", "modelId") &&
        atLeast(1, value.atTokens) &&
        atLeast(0, value.keepTokens) &&
        typeof (value.instructions ?? "") === "string" &&
        (value.modelId === undefined || isName(value.modelId))),
    "false or { atTokens, keepTokens, instructions, modelId }, with the first two as numbers",
  ],
  context: ANYTHING,
  signal: [isSignal, "an AbortSignal, such as a controller's signal"],
  deadline: ANYTHING,
  command: [(value) => value === "look" || value === "decide", '"look" or "decide"'],
  maxSteps: COUNT,
  tokenBudget: COUNT,
  onEvent: FUNCTION,
  store: [(value) => hasMethods(value, "load", "append"), "an object with load and append"],
  follower: [(value) => hasMethods(value, "refresh") && "log" in value, "made by followConversation"],
  conversationId: ANYTHING,
  middleware: [listOf(isMiddleware), `a list of objects with hooks: ${HOOKS.join(", ")}`],
  checkpoints: [
    (value) => hasMethods(value, "model", "approval", "tool"),
    "an object with model, approval and tool",
  ],
};

/** The SDK would drop most of these in silence if they had another form. */
const REQUEST_FORMS: Record<string, OptionForm> = {
  system: [
    (value) => typeof value === "string" || listOf(isSystemBlock)(value),
    'a string, or a list of blocks such as [{ text: "…" }]',
  ],
  toolConfig: [
    (value) =>
      hasOnly(value, "tools", "toolChoice") &&
      listOf(isRecord)(value.tools ?? []) &&
      isRecord(value.toolChoice ?? {}),
    "{ tools: [...], toolChoice: {...} }",
  ],
  inferenceConfig: [
    (value) => isRecord(value) && !Object.keys(value).some((key) => /_|^topK$/.test(key)),
    "{ maxTokens, temperature, topP, stopSequences }. Put any other setting in additionalModelRequestFields",
  ],
  guardrailConfig: [isRecord, "{ guardrailIdentifier, guardrailVersion }"],
};

export function isOwnOption(name: string): boolean {
  return Object.hasOwn(OWN_OPTIONS, name);
}

/** @throws ConversationError `invalid_request`, if the option has another form. */
export function checkOption(name: string, value: unknown, owner = ""): void {
  const form = ownMember<OptionForm>(OWN_OPTIONS, name) ?? ownMember(REQUEST_FORMS, name);
  // `isOn && value` leaves an option out. A limit or an id that is missing in that way is more likely a mistake.
  const isLeftOut = !value && form !== COUNT && form !== ID;
  if (form && !isLeftOut) checkForm(owner + name, value, form);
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

function atLeast(least: number, ...values: unknown[]): boolean {
  return values.every((value) => value === undefined || (typeof value === "number" && value >= least));
}

function isPlainRecord(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && tagOf(value) === "Object";
}

function hasOnly(value: unknown, ...keys: string[]): value is Record<string, unknown> {
  return isPlainRecord(value) && Object.keys(value).every((key) => keys.includes(key));
}

function hasMethods(value: unknown, ...names: string[]): value is Record<string, unknown> {
  return isObject(value) && names.every((name) => typeof Reflect.get(value, name) === "function");
}

function isSignal(value: unknown): boolean {
  return hasMethods(value, "addEventListener") && typeof value.aborted === "boolean";
}

/** A block of a newer kind than we know holds an object, as a cache point does. */
function isSystemBlock(block: unknown): boolean {
  return isRecord(block) && ("text" in block || Object.values(block).some(isRecord));
}

/** One that has functions and no hook has misspelt it. */
function isMiddleware(layer: unknown): boolean {
  if (!isPlainRecord(layer)) return false;
  const hooks = HOOKS.filter((hook) => layer[hook]);
  const isFunction = (value: unknown) => typeof value === "function";
  return hooks.length > 0 ? hasMethods(layer, ...hooks) : !Object.values(layer).some(isFunction);
}
