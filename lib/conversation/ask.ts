import type { ContentBlock, ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import type { Retry } from "../bedrock/call-model.js";
import type { Delta } from "../bedrock/reply-assembler.js";
import { blocksOf, textOf } from "../messages/blocks.js";
import { toJsonText } from "../messages/json-text.js";
import { stateOfReply, wasInputBlocked } from "../messages/stop-reasons.js";
import { isTooDeep } from "../messages/tool-input.js";
import { addByModel } from "../messages/usage.js";
import { toolSetBehind } from "../tools/tool-set.js";
import { wrap, type ModelOutcome, type Plan } from "./hooks.js";
import { Models, type Listeners } from "./models.js";
import { withheldBy } from "./plan.js";
import type { Run } from "./run.js";

/** By then the first request has left. */
const WARM_UP_AFTER_MS = 100;

/** Asks the model for one run's steps, through the `model` hooks, and tells a stream's reader what arrives. */
export class Asker<Context> {
  readonly #models: Models<Context>;
  /** Whether the reader has deltas of this step that no `retry` has taken back. */
  #hasStreamed = false;

  constructor(private readonly run: Run<Context>) {
    this.#models = new Models(run);
  }

  /** Rejects with the failure, once its tokens are counted. */
  async ask(plan: Plan<Context>): Promise<ModelOutcome & { response: ConverseResponse }> {
    const { checkpoints, tally, isStreamed, handle } = this.run;
    const { modelId = "" } = plan.request;
    this.#hasStreamed = false;
    const warmUp = tally.step === 1 ? setTimeout(loadValidator, WARM_UP_AFTER_MS, plan) : undefined;
    const outcome = await checkpoints
      .model(modelId, () => this.#throughHooks(plan))
      .finally(() => clearTimeout(warmUp));
    const { response } = outcome;
    tally.spend(outcome.usageByModel);
    if (!response) throw outcome.failure;

    this.#models.stayWith(modelId, outcome.fallbacks);
    for (const warning of outcome.warnings) handle.warn(warning);
    // A reply that came whole, from Converse or from a hook, still reaches the reader.
    if (isStreamed && !this.#hasStreamed)
      blocksOf(response.output?.message).flatMap(wholeDelta).forEach(this.#onDelta);
    tally.noteReply(response.stopReason, outcome.modelId);
    return { ...outcome, response };
  }

  async #throughHooks(plan: Plan<Context>): Promise<ModelOutcome> {
    const { middleware, handle, lifetime, tally } = this.run;
    let usageByModel: ModelOutcome["usageByModel"] = {};
    let last = { sent: plan.request, modelId: plan.request.modelId ?? "", fallbacks: 0 };
    let calls = 0;
    let lastError: unknown;
    const listeners: Listeners = {
      onDelta: this.#onDelta,
      onRetry: this.#onRetry,
      onWarning: handle.warn,
      onUsage: (modelId, usage) => (usageByModel = addByModel(usageByModel, { [modelId]: usage })),
    };

    const hooked = wrap<ConverseRequest, ConverseResponse>(
      middleware.map((layer) => layer.model && ((request, next) => layer.model!(request, next, handle))),
      async (request) => {
        if (this.#hasStreamed) this.#onRetry({ attempt: calls, delayMs: 0, error: lastError });
        calls++;
        last = { ...last, sent: request };
        try {
          const { response, ...answered } = await this.#models.call(request, plan, listeners);
          last = answered;
          return response;
        } catch (error) {
          lastError = error;
          throw error;
        }
      },
    );

    let response: ConverseResponse | undefined;
    let failure: unknown;
    try {
      response = await lifetime.bounded(hooked(plan.request));
      // A hook that never called `next` may have asked another service.
      if (calls === 0) listeners.onUsage(last.modelId, response.usage);
    } catch (error) {
      failure = error;
    }
    const { sent, modelId, fallbacks } = last;
    const state = stateOfReply(response ?? {}, sent.inferenceConfig?.maxTokens);
    const isInputBlocked = state === "blocked" && wasInputBlocked(response ?? {});
    const withheld = withheldBy(sent, plan.toolbox);
    return {
      response,
      failure,
      usageByModel,
      modelId,
      fallbacks,
      state,
      isInputBlocked,
      withheld,
      warnings: tally.totals.warnings,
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
