import type { ContentBlock, ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { callModel, type CallSettings, type Retry } from "../bedrock/call-model.js";
import { ModelFit } from "../bedrock/model-fit.js";
import type { Delta } from "../bedrock/reply-assembler.js";
import { blocksOf, textOf } from "../messages/blocks.js";
import { ConversationError } from "../messages/conversation-error.js";
import { toJsonText } from "../messages/json-text.js";
import { isTooDeep } from "../messages/tool-input.js";
import { sumUsage } from "../messages/usage.js";
import { toolSetBehind } from "../tools/tool-set.js";
import { wrap, type ModelOutcome, type Plan } from "./hooks.js";
import { withheldBy } from "./plan.js";
import type { Run } from "./run.js";

export const DEFAULT_IDLE_MS = 120_000;
/** By then the first request has left. */
const WARM_UP_AFTER_MS = 100;

/** Asks the model for one run's steps, through the `model` hooks, and tells a stream's reader what arrives. */
export class Asker<Context> {
  /** By model id, since a hook may send a step to another model. */
  readonly #fits = new Map<string, ModelFit>();
  /** Whether the reader has deltas of this step that no `retry` has taken back. */
  #hasStreamed = false;

  constructor(private readonly run: Run<Context>) {}

  /** Rejects with the failure, once its tokens are counted. */
  async ask(plan: Plan<Context>): Promise<{ response: ConverseResponse; withheld: string[] }> {
    const { checkpoints, tally, isStreamed } = this.run;
    this.#hasStreamed = false;
    const warmUp = tally.step === 1 ? setTimeout(loadValidator, WARM_UP_AFTER_MS, plan) : undefined;
    const outcome = await checkpoints
      .model(() => this.#throughHooks(plan))
      .finally(() => clearTimeout(warmUp));
    const { response, withheld } = outcome;
    tally.spend(outcome.usage);
    if (!response) throw outcome.failure;

    // A reply that came whole, from Converse or from a hook, still reaches the reader.
    if (isStreamed && !this.#hasStreamed)
      blocksOf(response.output?.message).flatMap(wholeDelta).forEach(this.#onDelta);
    tally.noteReply(response.stopReason);
    return { response, withheld };
  }

  async #throughHooks(plan: Plan<Context>): Promise<ModelOutcome> {
    const { middleware, handle, lifetime } = this.run;
    let usage = sumUsage();
    let sent: ConverseRequest | undefined;
    let calls = 0;
    let lastError: unknown;

    const hooked = wrap<ConverseRequest, ConverseResponse>(
      middleware.map((layer) => layer.model && ((request, next) => layer.model!(request, next, handle))),
      async (request) => {
        if (this.#hasStreamed) this.#onRetry({ attempt: calls, delayMs: 0, error: lastError });
        calls++;
        sent = request;
        try {
          const response = await callModel(request, this.#settingsFor(request, plan));
          usage = sumUsage(usage, response.usage);
          return response;
        } catch (error) {
          if (error instanceof ConversationError) usage = sumUsage(usage, error.usage);
          lastError = error;
          throw error;
        }
      },
    );

    try {
      const response = await lifetime.bounded(hooked(plan.request));
      const withheld = withheldBy(sent ?? plan.request, plan.toolbox);
      // A hook that never called `next` may have asked another service.
      return { response, usage: sent ? usage : sumUsage(response.usage), withheld };
    } catch (failure) {
      return { failure, usage, withheld: [] };
    }
  }

  #settingsFor({ modelId = "" }: ConverseRequest, plan: Plan<Context>): CallSettings {
    const { options, lifetime, journal, output, isStreamed } = this.run;
    const { retry, timeouts, cache } = options;
    // A family that was given for one model says nothing about another.
    const isStale = modelId !== options.modelId && plan.modelFamily === options.modelFamily;
    const modelFamily = isStale || modelId !== plan.request.modelId ? undefined : plan.modelFamily;
    const asked = journal.state.question?.content ?? [];
    const fit =
      this.#fits.get(modelId) ??
      new ModelFit(modelId, { modelFamily, cache, format: output?.format, asked, stream: isStreamed });
    this.#fits.set(modelId, fit);
    return {
      fit,
      client: plan.client,
      signal: lifetime.stopping,
      endsAt: lifetime.endsAt,
      retry: { maxAttempts: retry?.maxAttempts ?? 6, baseDelayMs: retry?.baseDelayMs ?? 100 },
      timeouts: { requestMs: timeouts?.requestMs ?? 600_000, idleMs: timeouts?.idleMs ?? DEFAULT_IDLE_MS },
      onDelta: this.#onDelta,
      onRetry: this.#onRetry,
    };
  }

  readonly #onDelta = (given: Delta): void => {
    const { emit, tally, history, output } = this.run;
    this.#hasStreamed = true;
    const isAnswer = given.type === "tool_input" && given.name === output?.format.toolName;
    const delta: Delta = isAnswer ? { type: "text", delta: given.delta } : given;
    if (delta.type === "text") tally.addText(delta.delta);
    // The id as the history will have it: some models use the same ids in every turn.
    emit(
      delta.type === "tool_input"
        ? { ...delta, toolUseId: history.repairer.ids.peek(delta.toolUseId) }
        : delta,
    );
  };

  readonly #onRetry = (retry: Retry): void => {
    this.#hasStreamed = false;
    this.run.tally.discardText();
    this.run.emit({ type: "retry", ...retry });
  };
}

/** The wait for the first reply is free time, and compiling any one schema loads Ajv. A fault shows when it is used. */
function loadValidator<Context>({ toolbox }: Plan<Context>): void {
  const name = toolbox.toolConfig?.tools?.[0]?.toolSpec?.name ?? "";
  toolSetBehind(toolbox.runTool)
    ?.find(name)
    ?.compile?.()
    .catch(() => {});
}

function wholeDelta(block: ContentBlock): Delta[] {
  const { toolUse, reasoningContent } = block;
  if (toolUse) {
    const { toolUseId = "", name = "", input } = toolUse;
    if (toolUse.type === "server_tool_use") return [];
    return [{ type: "tool_input", toolUseId, name, delta: isTooDeep(input) ? "{}" : toJsonText(input) }];
  }
  const delta = reasoningContent?.reasoningText?.text ?? textOf([block]);
  return delta ? [{ type: reasoningContent ? "reasoning" : "text", delta }] : [];
}
