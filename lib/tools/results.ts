import type { ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { errorResult, isBlank, type ToolResultPart } from "../messages/blocks.js";
import { describeError } from "../messages/describe-error.js";
import { fitBlocks } from "../messages/fit-blocks.js";
import { dataText } from "../messages/json-text.js";
import { notData } from "../messages/live-things.js";
import { interruptionOf } from "../messages/stop-reasons.js";
import { notRun, outcomeNoticeOf, resultLost } from "../messages/tool-failure.js";
import { copyInput } from "../messages/tool-input.js";
import { cutText } from "../support/cut-text.js";
import { maskSecrets } from "../support/secrets.js";
import { notify } from "../support/values.js";
import { limitsOf } from "./limits.js";
import { ToolContent } from "./tool-content.js";
import type { RunToolsOptions, ToolCall } from "./types.js";

const ERROR_PREFIX = "Error: ";
/** However low the limit, an error result has room to state its outcome. */
const MIN_ERROR_CHARS = 100;

/** Why no call of a reply may run, if so. */
export function refusalOfReply(stopReason: string | undefined): Error | undefined {
  const interruption = interruptionOf(stopReason);
  return interruption && notRun(`the reply that called it was ${interruption} (${stopReason})`);
}

/** Throws `resultLost` for output that is not all data, or that cannot be read. */
export function successResult(output: unknown, { toolUseId }: ToolCall, maxChars: number): ToolResultPart {
  try {
    return { toolResult: { toolUseId, content: contentOf(output, maxChars), status: "success" } };
  } catch (error) {
    throw resultLost(error);
  }
}

function contentOf(output: unknown, maxChars: number): ToolResultContentBlock[] {
  if (output instanceof ToolContent) return output.fittedTo(maxChars);
  if (typeof output === "function") throw notData("result", "a function");
  return [{ text: cutText(dataText(output, "result", maxChars), maxChars) }];
}

/**
 * A copy of a result from elsewhere, such as a hook, under the rules for a tool's own. A result that has been fitted
 * stays as it is. It throws if the content is not all data; only the caller knows whether the tool has run.
 */
export function fitResult({ toolResult }: ToolResultPart, options: RunToolsOptions): ToolResultPart {
  const maxChars = toolResult.status === "error" ? maxErrorChars(options) : limitsOf(options).maxResultChars;
  return { toolResult: { ...toolResult, content: fitBlocks(toolResult.content, maxChars) } };
}

export function failureResult(error: unknown, call: ToolCall, options: RunToolsOptions): ToolResultPart {
  // Observers get an input of their own, since the call's may be the history's.
  const shown = { ...call, input: copyInput(call.input) ?? {} };
  notify(options.onToolError, error, shown);
  const custom = customText(error, shown, options);
  return errorResult(call.toolUseId, failureText(error, custom, maxErrorChars(options)));
}

function maxErrorChars(options: RunToolsOptions): number {
  return Math.max(limitsOf(options).maxResultChars, MIN_ERROR_CHARS);
}

/** Neither a custom text nor a cut can take the outcome away. */
function failureText(error: unknown, custom: string | undefined, maxChars: number): string {
  const whole = maskSecrets(custom ?? ERROR_PREFIX + describeError(error));
  const text = cutText(whole, maxChars);
  const notice = outcomeNoticeOf(error);
  if (!notice || text.includes(notice.gist)) return text;
  const ending = `\n${notice.sentence}`;
  return cutText(whole, maxChars - ending.length) + ending;
}

function customText(error: unknown, call: ToolCall, { formatError }: RunToolsOptions): string | undefined {
  if (!formatError) return undefined;
  try {
    const text: unknown = formatError(error, call);
    return typeof text === "string" && !isBlank(text) ? text : undefined;
  } catch {
    // The formatter may have been there to hide the error's own text.
    return `${ERROR_PREFIX}The tool failed.`;
  }
}
