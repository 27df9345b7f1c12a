import type { ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { errorResult, isBlank, type ToolResultPart } from "../../support/converse/blocks.js";
import { copyInput } from "../../support/converse/tool-input.js";
import type { Usage } from "../../support/converse/usage.js";
import { RESULT_CUT, type Warn, type Warning } from "../../support/converse/warnings.js";
import { cutText } from "../../support/cut-text.js";
import { maskSecrets } from "../../support/errors/secrets.js";
import {
  describeForModel,
  outcomeNoticeOf,
  outcomeOf,
  resultLost,
  type ToolOutcome,
} from "../../support/errors/tool-failure.js";
import { dataText } from "../../support/json/json-text.js";
import { notData } from "../../support/json/live-things.js";
import { notify } from "../../support/values.js";
import { limitsOf } from "../tool-set.js";
import type { FailedCall, RunToolsOptions, ToolCall } from "../types.js";
import { fitBlocks, ToolContent } from "./fit-blocks.js";

const ERROR_PREFIX = "Error: ";
/** However low the limit, an error result has room to state its outcome. */
const MIN_ERROR_CHARS = 100;

/** What a call came to. Only a failure has an `outcome`. */
export interface CallResult extends ToolResultPart {
  outcome?: ToolOutcome | undefined;
  /** Of the sub-agents that it started. */
  usageByModel?: Record<string, Usage> | undefined;
  unreportedUsage?: Usage | undefined;
  /** What a durable engine has left out of the result in order to record it. */
  warnings?: Warning[] | undefined;
}

/** The result for a tool's output. It is a failure after all if the output is not all data, or cannot be read. */
export function success(output: unknown, call: ToolCall, options: RunToolsOptions): CallResult {
  try {
    const content = contentOf(output, options);
    return { toolResult: { toolUseId: call.toolUseId, content, status: "success" } };
  } catch (error) {
    return failure(resultLost(error), call, options);
  }
}

function contentOf(output: unknown, options: RunToolsOptions): ToolResultContentBlock[] {
  const { maxResultChars: maxChars } = limitsOf(options);
  const warn = warnerOf(options);
  if (output instanceof ToolContent) return fitBlocks(output.blocks, maxChars, warn);
  if (typeof output === "function") throw notData("result", "a function");
  const text = dataText(output, "result", maxChars);
  if (typeof text !== "string") warn(RESULT_CUT);
  return [{ text: cutText(text, maxChars) }];
}

function warnerOf({ onWarning }: RunToolsOptions): Warn {
  return (warning) => notify(onWarning, warning);
}

/**
 * A copy of a result from elsewhere, such as a hook, under the rules for a tool's own. A result that has been fitted
 * stays as it is. It throws if the content is not all data; only the caller knows whether the tool has run.
 */
export function fitResult({ toolResult }: ToolResultPart, options: RunToolsOptions): ToolResultPart {
  const maxChars = toolResult.status === "error" ? maxErrorChars(options) : limitsOf(options).maxResultChars;
  return {
    toolResult: { ...toolResult, content: fitBlocks(toolResult.content, maxChars, warnerOf(options)) },
  };
}

export function failure(
  error: unknown,
  { toolUseId, name, input }: ToolCall,
  options: RunToolsOptions,
): CallResult {
  const outcome = outcomeOf(error);
  // Observers get an input of their own, since the call's may be the history's.
  const shown = { toolUseId, name, input: copyInput(input) ?? {}, outcome };
  notify(options.onToolError, error, shown);
  const text = failureText(error, customText(error, shown, options), options);
  return { ...errorResult(toolUseId, text), outcome };
}

function maxErrorChars(options: RunToolsOptions): number {
  return Math.max(limitsOf(options).maxResultChars, MIN_ERROR_CHARS);
}

/** Neither a custom text nor a cut can take the outcome away. */
function failureText(error: unknown, custom: string | undefined, options: RunToolsOptions): string {
  const maxChars = maxErrorChars(options);
  const whole = maskSecrets(custom ?? ERROR_PREFIX + describeForModel(error));
  if (whole.length > maxChars) warnerOf(options)(RESULT_CUT);
  const text = cutText(whole, maxChars);
  const notice = outcomeNoticeOf(error);
  if (!notice || text.includes(notice.gist)) return text;
  const ending = `\n${notice.sentence}`;
  return cutText(whole, maxChars - ending.length) + ending;
}

function customText(error: unknown, call: FailedCall, { formatError }: RunToolsOptions): string | undefined {
  if (!formatError) return undefined;
  try {
    const text: unknown = formatError(error, call);
    return typeof text === "string" && !isBlank(text) ? text : undefined;
  } catch {
    // The formatter may have been there to hide the error's own text.
    return `${ERROR_PREFIX}The tool failed.`;
  }
}
