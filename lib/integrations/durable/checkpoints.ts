// An execution in flight replays its steps by position, so their names, order and fields must stay as released.
import { StepSemantics, type DurableContext, type Duration } from "@aws/durable-execution-sdk-js";
import type { CallResult, Checkpoints, Decision, ModelOutcome, PendingCall, Review } from "../../index.js";
import { errorResult, mediaKind, textOfResult } from "../../support/converse/blocks.js";
import { mediaNote } from "../../support/converse/media.js";
import { stateOfReply } from "../../support/converse/stop-reasons.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { sumUsage } from "../../support/converse/usage.js";
import { fileLeftOut } from "../../support/converse/warnings.js";
import { cutText } from "../../support/cut-text.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { describeError } from "../../support/errors/describe-error.js";
import { maskSecrets } from "../../support/errors/secrets.js";
import { outcomeUnknown } from "../../support/errors/tool-failure.js";
import { toJsonText } from "../../support/json/json-text.js";
import { fromStored, toStored } from "../../support/json/stored-form.js";
import { isRecord, omit, parseJson } from "../../support/values.js";

interface Approver {
  onApproval: ((pending: PendingCall[], callbackId: string) => unknown) | undefined;
  approvalTimeout: Duration;
}

/** A step that an earlier release recorded has only `response` or `failure`. */
interface ModelStep extends Partial<ModelOutcome> {
  failure?: Pick<ConversationError, "code" | "message" | "usage" | "requestId"> & { blamesContent?: boolean };
}

const VERSION = 1;
/** A step's payload may be 1 MB. */
const MAX_PAYLOAD_BYTES = 1_000_000;
/** The loop has retried a model call already, and a tool must not be. */
const NO_RETRY = { retryStrategy: () => ({ shouldRetry: false }) };

export function checkpointsOn(durable: DurableContext, approver: Approver): Checkpoints {
  let modelCalls = 0;
  return {
    async model(modelId, work) {
      const step = await checkpoint(durable, `model-${++modelCalls}`, async () => toModelStep(await work()));
      return fromModelStep(step, modelId);
    },

    async approval(step, work) {
      // A schema's transform may give a `Set` or a `Map`, which the approver must not see as `{}`.
      const check = async () => JSON.parse(toJsonText(await work())) as Review;
      const review = await checkpoint(durable, `approval-check-${step}`, check);
      const pending = review.pending.map((call) => ({ ...call, waitsFor: call.waitsFor ?? "approval" }));
      const waiting = pending.filter(({ toolUseId }) => !Object.hasOwn(review.decisions, toolUseId));
      // Step 0 is a paused turn that was passed in, which only the `decisions` option can run.
      if (!approver.onApproval || waiting.length === 0 || step === 0) return { ...review, pending };

      const answer = await askApprover(durable, `approval-${step}`, waiting, approver);
      const decided = waiting.map(({ toolUseId }) => [toolUseId, decisionIn(answer, toolUseId)] as const);
      return { ...review, pending, decisions: { ...review.decisions, ...Object.fromEntries(decided) } };
    },

    async tool({ step, index, name, toolUseId }, work) {
      try {
        const once = StepSemantics.AtMostOncePerRetry;
        return await checkpoint(
          durable,
          `tool-${step}-${index}-${name}`,
          async () => shrunkToFit(await work()),
          once,
        );
      } catch (error) {
        // A failed step reads the same the first time and in every replay.
        const { message, outcome } = outcomeUnknown(`was interrupted (${maskSecrets(describeError(error))})`);
        return { ...errorResult(toolUseId, `Error: ${message}`), outcome };
      }
    },
  };
}

async function checkpoint<Fields extends object>(
  durable: DurableContext,
  name: string,
  work: () => Promise<Fields>,
  semantics?: StepSemantics,
): Promise<Fields> {
  // The SDK's own serialiser loses bytes.
  const stored = await durable.step(name, async () => toStored(await work(), VERSION), {
    ...NO_RETRY,
    semantics,
  });
  return fromStored<Fields>(stored, `The step ${name}`, VERSION);
}

function fits(fields: object): boolean {
  return Buffer.byteLength(JSON.stringify(toStored(fields, VERSION))) < MAX_PAYLOAD_BYTES;
}

/** A failure is kept as a value, since the engine would give back only its message. A trace is never kept. */
function toModelStep({ response, failure, ...rest }: ModelOutcome): ModelStep {
  const failed = ({ code, message, usage, requestId, blamesContent }: ConversationError) => ({
    ...rest,
    failure: { code, message, usage, requestId, blamesContent },
  });
  if (failure instanceof ConversationError) return failed(failure);
  if (!response) return failed(new ConversationError("internal", maskSecrets(describeError(failure))));

  const step = { ...rest, response: omit(response, "trace") };
  if (!isTooDeep(step, 1000) && fits(step)) return step;
  return failed(
    new ConversationError(
      "invalid_output",
      "The reply is over a step's 1 MB. Lower inferenceConfig.maxTokens.",
    ),
  );
}

function fromModelStep({ failure, ...step }: ModelStep, modelId: string): ModelOutcome {
  const { response } = step;
  const state = stateOfReply(response ?? {});
  const usageByModel = { [modelId]: sumUsage(response?.usage ?? failure?.usage) };
  // Version 1 steps may lack all of these. They are what the release that recorded such a step made of it.
  const implied = {
    modelId,
    usageByModel,
    state,
    isInputBlocked: state === "blocked",
    fallbacks: 0,
    withheld: [],
    warnings: [],
  };
  return {
    ...implied,
    ...step,
    failure: failure && new ConversationError(failure.code, failure.message, failure),
  };
}

function shrunkToFit(result: CallResult): CallResult {
  if (fits(result)) return result;
  const why = "it is over the 1 MB that a durable step holds";
  const { toolResult } = result;
  const warnings = toolResult.content.some(mediaKind) ? [fileLeftOut(why)] : [];
  const notes = toolResult.content.map((block) => (mediaKind(block) ? mediaNote(block, why) : block));
  const withNotes = { ...toolResult, content: notes };
  let shrunk: CallResult = { ...result, toolResult: withNotes, warnings };

  const cutWarning = { code: "result_cut", message: `A result's middle was cut out: ${why}.` };
  for (let maxChars = 0.9 * MAX_PAYLOAD_BYTES; !fits(shrunk); maxChars /= 2) {
    const text = cutText(textOfResult(withNotes), maxChars);
    const content = [{ text: `[The middle of this result is left out: ${why}.]` }, { text }];
    shrunk = { ...result, toolResult: { ...toolResult, content }, warnings: [...warnings, cutWarning] };
  }
  return shrunk;
}

async function askApprover(
  durable: DurableContext,
  name: string,
  waiting: PendingCall[],
  approver: Approver,
) {
  const tell = async (callbackId: string) => void (await approver.onApproval?.(waiting, callbackId));
  try {
    const answer = await durable.waitForCallback<unknown>(name, tell, { timeout: approver.approvalTimeout });
    return typeof answer === "string" ? parseJson(answer) : answer;
  } catch (error) {
    return { approved: false, reason: `no approval came (${maskSecrets(describeError(error))})` };
  }
}

/** Whatever is not a clear yes is a no. An input or a result belongs to one call, so it must come under that call's id. */
function decisionIn(answer: unknown, toolUseId: string): Decision {
  const isOwn = isRecord(answer) && Object.hasOwn(answer, toolUseId);
  const given = isOwn ? answer[toolUseId] : answer;
  if (isRecord(given) && typeof given.approved === "boolean") {
    const { approved, input } = given;
    const reason = typeof given.reason === "string" ? given.reason : undefined;
    if (input === undefined || !approved) return { approved, reason };
    if (isOwn && isRecord(input)) return { approved, input };
  } else if (isOwn && isRecord(given)) {
    if ("error" in given) return { error: given.error };
    if ("result" in given) return { result: given.result };
  }
  return { approved: false, reason: "the approver's answer had no usable decision for it" };
}
