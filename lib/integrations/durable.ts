import type { ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { StepSemantics, type DurableContext, type Duration } from "@aws/durable-execution-sdk-js";
import type { Decision, PendingCall, Review } from "../conversation/approval.js";
import type { Middleware } from "../conversation/middleware.js";
import type { ConversationOptions } from "../conversation/options.js";
import type { ConversationResult } from "../conversation/result.js";
import { runConversation, type OutputOf } from "../conversation/run-conversation.js";
import { errorResult, mediaKind, mediaNote, type ToolResultPart } from "../messages/blocks.js";
import { ConversationError, invalidRequest } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { toJsonText } from "../messages/json-text.js";
import { fromStored, toStored } from "../messages/stored-form.js";
import { outcomeUnknown } from "../messages/tool-failure.js";
import { isTooDeep } from "../messages/tool-input.js";
import { maskSecrets } from "../support/secrets.js";
import { isRecord, parseJson } from "../support/values.js";
import type { Schema } from "../tools/schemas/types.js";

export interface DurableOptions<Context, Output extends Schema | undefined> extends Omit<
  ConversationOptions<Context, Output>,
  "store" | "conversationId" | "deadline"
> {
  /**
   * Tells someone what waits. They answer with `SendDurableExecutionCallbackSuccess`, whose result is JSON:
   * `{ [toolUseId]: { approved, reason? } }`, or one `{ approved, reason? }` for all. Without it, the run pauses.
   */
  onApproval?: (pending: PendingCall[], callbackId: string) => unknown;
  /** No answer in this time counts as a refusal. Default: one day. */
  approvalTimeout?: Duration;
}

/** A step's payload may be 1 MB. */
const MAX_PAYLOAD_BYTES = 1_000_000;
/** The loop has retried a model call already, and a tool must not be. */
const NO_RETRY = { retryStrategy: () => ({ shouldRetry: false }) };

/** `runConversation` on Lambda durable functions: each model call and tool call is a checkpointed step. */
export async function runDurableConversation<
  Context = unknown,
  const Output extends Schema | undefined = undefined,
>(
  durable: DurableContext,
  { onApproval, approvalTimeout = { days: 1 }, ...options }: DurableOptions<Context, Output>,
): Promise<ConversationResult<OutputOf<Output>>> {
  const checkpoints: Middleware = {
    model: modelSteps(durable),
    tool: toolSteps(durable),
    approval: approvalSteps(durable, { onApproval, approvalTimeout }),
  };
  const firstInLine: Middleware = {
    // Innermost of the `run` hooks, to see the final options. Outermost of the rest, so that those run inside steps.
    run(final, next) {
      const refused = (["store", "deadline"] as const).find((option) => final[option] !== undefined);
      if (!refused) return next({ ...final, middleware: [checkpoints, ...(final.middleware ?? [])] });
      throw invalidRequest(`Leave out \`${refused}\`: the durable engine takes its place.`);
    },
  };
  const middleware = [...(options.middleware ?? []), firstInLine];
  return runConversation({ ...options, middleware } as ConversationOptions) as Promise<never>;
}

async function checkpoint<Fields extends object>(
  durable: DurableContext,
  name: string,
  work: () => Promise<Fields>,
  semantics?: StepSemantics,
) {
  // The SDK's own serialiser loses bytes.
  const stored = await durable.step(name, async () => toStored(await work()), { ...NO_RETRY, semantics });
  return fromStored<Fields>(stored, `The step ${name}`);
}

function fits(fields: object): boolean {
  return Buffer.byteLength(JSON.stringify(toStored(fields))) < MAX_PAYLOAD_BYTES;
}

type Failure = Pick<ConversationError, "code" | "message" | "usage" | "requestId">;

function modelSteps(durable: DurableContext): Middleware["model"] {
  let calls = 0;
  return async (request, next) => {
    // A failure is kept as a value, since the engine would give back only its message.
    const { response, failure } = await checkpoint<{ response?: ConverseResponse; failure?: Failure }>(
      durable,
      `model-${++calls}`,
      async () => {
        try {
          const { output, stopReason, usage } = await next(request);
          const response = { output, stopReason, usage } as ConverseResponse;
          if (!isTooDeep(response, 1000) && fits({ response })) return { response };
          throw new ConversationError(
            "invalid_output",
            "The reply is over a step's 1 MB. Lower inferenceConfig.maxTokens.",
          );
        } catch (error) {
          const known =
            error instanceof ConversationError
              ? error
              : new ConversationError("internal", maskSecrets(describeError(error)));
          return {
            failure: {
              code: known.code,
              message: known.message,
              usage: known.usage,
              requestId: known.requestId,
            },
          };
        }
      },
    );
    if (failure) throw new ConversationError(failure.code, failure.message, failure);
    return response as ConverseResponse;
  };
}

function toolSteps(durable: DurableContext): Middleware["tool"] {
  return async (call, next) => {
    const name = `tool-${call.step}-${call.index}-${call.name}`;
    try {
      return await checkpoint(
        durable,
        name,
        async () => shrunkToFit(await next(call)),
        StepSemantics.AtMostOncePerRetry,
      );
    } catch (error) {
      // A failed step reads the same the first time and in every replay.
      return errorResult(
        call.toolUseId,
        `Error: ${outcomeUnknown(`was interrupted (${maskSecrets(describeError(error))})`).message}`,
      );
    }
  };
}

function shrunkToFit(part: ToolResultPart): ToolResultPart {
  if (fits(part)) return part;
  const why = "it is over the 1 MB that a durable step holds";
  const content = part.toolResult.content.map((block) => (mediaKind(block) ? mediaNote(block, why) : block));
  const withNotes = { toolResult: { ...part.toolResult, content } };
  return fits(withNotes)
    ? withNotes
    : {
        toolResult: {
          ...part.toolResult,
          content: [{ text: `[The tool ran. Its result is left out: ${why}.]` }],
        },
      };
}

function approvalSteps(
  durable: DurableContext,
  {
    onApproval,
    approvalTimeout: timeout,
  }: Pick<DurableOptions<unknown, undefined>, "onApproval" | "approvalTimeout">,
): Middleware["approval"] {
  return async (calls, next) => {
    const step = calls[0]?.step;
    const { pending, decisions } = await checkpoint<Review>(durable, `approval-check-${step}`, async () => {
      const review = await next(calls);
      // A schema's transform may give a `Set` or a `Map`, which the approver must not see as `{}`.
      return { ...review, pending: JSON.parse(toJsonText(review.pending)) as PendingCall[] };
    });
    const waiting = pending.filter(({ toolUseId }) => !Object.hasOwn(decisions, toolUseId));
    // Step 0 is a paused turn that was passed in, which only the `decisions` option can run.
    if (!onApproval || waiting.length === 0 || step === 0) return { pending, decisions };

    const ask = async (callbackId: string) => void (await onApproval(waiting, callbackId));
    const answer = await durable.waitForCallback<unknown>(`approval-${step}`, ask, { timeout }).then(
      (result) => (typeof result === "string" ? parseJson(result) : result),
      (error: unknown) => ({
        approved: false,
        reason: `no approval came (${maskSecrets(describeError(error))})`,
      }),
    );
    const decided = waiting.map(({ toolUseId }) => [toolUseId, decisionIn(answer, toolUseId)] as const);
    return { pending, decisions: { ...decisions, ...Object.fromEntries(decided) } };
  };
}

/** Whatever is not a clear yes is a no. */
function decisionIn(answer: unknown, toolUseId: string): Decision {
  const decision = isRecord(answer) && Object.hasOwn(answer, toolUseId) ? answer[toolUseId] : answer;
  if (isRecord(decision) && typeof decision.approved === "boolean") return decision as unknown as Decision;
  return { approved: false, reason: "the approver's answer had no decision for it" };
}
