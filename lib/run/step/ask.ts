import type { ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../../support/converse/blocks.js";
import { stateOfReply, wasInputBlocked } from "../../support/converse/stop-reasons.js";
import { addByModel, sumUsage, type Usage } from "../../support/converse/usage.js";
import { omit } from "../../support/values.js";
import type { Omission } from "../../view/omissions.js";
import { wrap, type ModelOutcome, type ModelResponse, type Next, type Plan } from "../hooks.js";
import type { Run } from "../run.js";
import { Deltas } from "./deltas.js";
import { failIfIncomplete } from "./fail-on.js";
import { Models, type Listeners } from "./models.js";
import { withheldBy } from "./plan.js";

/** Asks the model for one run's steps, through the `model` hooks. */
export class Asker<Context> {
  readonly #models: Models<Context>;

  constructor(private readonly run: Run<Context>) {
    this.#models = new Models(run);
  }

  /** Rejects with the failure, once its tokens are counted. */
  async ask(
    plan: Plan<Context>,
    { dropsCalls = false } = {},
  ): Promise<ModelOutcome & { response: ConverseResponse }> {
    const { checkpoints, journal, tally, handle } = this.run;
    const { modelId = "" } = plan.request;
    const deltas = new Deltas(this.run, plan, dropsCalls);
    let isReplayed = true;
    const outcome = await checkpoints.model(modelId, () => {
      isReplayed = false;
      return this.#throughHooks(plan, deltas);
    });
    if (isReplayed && outcome.omissions)
      journal.record({ type: "omit", omissions: outcome.omissions as Omission[] });
    const { response } = outcome;
    tally.spend(outcome);
    if (!response) throw outcome.failure;

    this.#models.stayWith(modelId, outcome.fallbacks);
    for (const warning of outcome.warnings) handle.warn(warning);
    if (handle.isStreamed) deltas.finish(blocksOf(response.output?.message));
    tally.noteReply(omit(response as Partial<ModelResponse>, "output", "modelId"), outcome.modelId);
    failIfIncomplete(this.run, outcome);
    return { ...outcome, response };
  }

  async #throughHooks(plan: Plan<Context>, deltas: Deltas<Context>): Promise<ModelOutcome> {
    const { middleware, handle, lifetime, tally } = this.run;
    let usageByModel: ModelOutcome["usageByModel"] = {};
    let last = { sent: plan.request, modelId: plan.request.modelId ?? "", fallbacks: 0 };
    let unreportedUsage: Usage | undefined;
    let missedFile = false;
    const omissions: Omission[] = [];
    let calls = 0;
    let lastError: unknown;
    const listeners: Listeners = {
      onDelta: deltas.add,
      onRetry: deltas.retry,
      onWarning: handle.warn,
      onUnreported: (usage) => (unreportedUsage = sumUsage(unreportedUsage, usage)),
      onAnswered: (answered) => {
        missedFile = answered.missedFile;
        omissions.push(...answered.omissions);
        if (answered.omissions.length > 0)
          this.run.journal.record({ type: "omit", omissions: answered.omissions });
      },
      onUsage: (modelId, usage) => (usageByModel = addByModel(usageByModel, { [modelId]: usage })),
    };

    const naming = (next: Next<ConverseRequest, ConverseResponse>) => async (request?: ConverseRequest) => {
      const response = await next(request);
      return { ...response, modelId: last.modelId };
    };
    const hooked = wrap<ConverseRequest, ConverseResponse>(
      middleware.map(
        (layer) => layer.model && ((request, next) => layer.model!(request, naming(next), handle)),
      ),
      async (request) => {
        if (deltas.hasStreamed) deltas.retry({ attempt: calls, delayMs: 0, error: lastError });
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
      const asking = hooked(plan.request);
      // A hook may ignore the signal. The model call itself never does.
      response = await (middleware.some((layer) => layer.model) ? lifetime.bounded(asking) : asking);
      // A hook that never called `next` may have asked another service.
      if (calls === 0) listeners.onUsage(last.modelId, response.usage);
    } catch (error) {
      failure = error;
    }
    const { sent, modelId, fallbacks } = last;
    const state = stateOfReply(response ?? {}, sent.inferenceConfig?.maxTokens);
    const isInputBlocked = state === "blocked" && wasInputBlocked(response ?? {});
    const withheld = withheldBy(sent, plan.toolbox, this.run.history);
    return {
      response,
      failure,
      usageByModel,
      unreportedUsage,
      missedFile,
      omissions: omissions.length > 0 ? omissions : undefined,
      modelId,
      fallbacks,
      state,
      isInputBlocked,
      withheld,
      warnings: tally.totals.warnings,
    };
  }
}
