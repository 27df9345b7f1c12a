import * as sdk from "@aws-sdk/client-bedrock-runtime";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { isName } from "../../support/values.js";
import { toolSetBehind } from "../../tools/tool-set.js";
import { checkOption, isOwnOption } from "./option-forms.js";
import type { ConversationOptions } from "../options.js";

/** The installed SDK's own list. It drops any other field without a word. */
const REQUEST_FIELDS = new Set<string>(sdk.ConverseRequest$?.[4]);

const MISPLACED: [names: RegExp, place: string][] = [
  [/^(max_?(output_?)?tokens|temperature|top_?p|stop(_?sequences)?)$/i, "Put it in inferenceConfig."],
  [/^(top_?k|thinking|reasoning)$/i, "Put it in additionalModelRequestFields."],
  [/^tool_?choice$/i, "Put it in toolConfig."],
  [/^tools$/, "Pass toolbox: createToolbox([...]), with toolsFrom if you have toolSpecs."],
  [/^(concurrency|timeoutMs|maxResultChars|formatError|onToolError)$/, "Pass it to createToolbox."],
  [/^abortSignal$/, "Pass it as signal."],
];

/** @throws ConversationError `invalid_request`, for the first option that is wrong. */
export function checkOptions(options: ConversationOptions): void {
  demand(isName(options.modelId), "Set modelId to a model's id, an inference profile or an ARN.");
  checkFields(options);
  checkToolSpecs(options);
  for (const { modelId, client, modelFamily, ...fields } of options.fallbackModels ?? []) {
    demand(isName(modelId), "Each of fallbackModels needs a modelId.");
    const own = Object.keys(fields).find(
      (name) => isOwnOption(name) || name === "messages" || name === "toolConfig",
    );
    demand(!own, `A fallback model cannot have its own \`${own}\`.`);
    checkFields({ client, modelFamily, ...fields }, "A fallback model's ");
  }
  checkStoreOptions(options);
}

export function checkFields(fields: object, owner = ""): void {
  for (const [name, value] of Object.entries(fields)) {
    checkOption(name, value, owner);
    // An SDK without the list of fields is too old, which the first model call says in better words.
    if (isOwnOption(name) || value === undefined || REQUEST_FIELDS.size === 0 || REQUEST_FIELDS.has(name))
      continue;
    const place = MISPLACED.find(([names]) => names.test(name))?.[1];
    const advice = place ?? "Check its spelling. If it is a new field of Converse, update the AWS SDK.";
    throw invalidRequest(`There is no option \`${name}\`. ${advice}`);
  }
}

/** The model would call such a tool, be told that it is unknown, and answer without it. */
function checkToolSpecs({ toolConfig, toolbox, middleware }: ConversationOptions): void {
  if (!toolConfig?.tools || middleware?.some((layer) => layer.plan ?? layer.tool)) return;
  const tools = toolbox && toolSetBehind(toolbox.runTool);
  const idle = toolConfig.tools.find(({ toolSpec }) => toolSpec && !tools?.find(toolSpec.name ?? ""));
  demand(
    !idle,
    `Nothing can run the tool ${JSON.stringify(idle?.toolSpec?.name)} of toolConfig. Pass toolbox: createToolbox(toolsFrom(toolConfig, runTool)).`,
  );
}

function checkStoreOptions(options: ConversationOptions): void {
  const { store, conversationId, messages, prompt, regenerate, replace } = options;
  demand(
    store ? isName(conversationId) : !conversationId,
    "Pass store and a conversationId string together.",
  );
  demand(!store || !messages?.length, "Pass either messages or a store, not both.");
  demand(store || !(regenerate ?? replace), "regenerate and replace need a store.");
  demand(!regenerate || (prompt === undefined && !replace), "regenerate takes neither a prompt nor replace.");
  demand(
    options.command !== "look" || (prompt ?? regenerate ?? options.decisions) === undefined,
    'The command "look" takes no prompt, regenerate or decisions.',
  );
  demand(!replace || prompt !== undefined, "replace needs a prompt.");
  demand(
    !options.checkpoints || (!store && !options.deadline),
    "Leave out `store` and `deadline`: the durable engine takes their place.",
  );
}

function demand(holds: unknown, otherwise: string): void {
  if (!holds) throw invalidRequest(otherwise);
}
