import type { ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { callModel, type CallSettings } from "../../bedrock/call-model.js";
import { Model, type ModelChoice } from "../../bedrock/model.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { toMessage } from "../../history/plain.js";
import type { Usage } from "../../support/converse/usage.js";
import { isQuestion } from "../../history/parts.js";
import { withoutUndefined } from "../../support/values.js";
import { toolSetBehind, type ToolSet } from "../../tools/tool-set.js";
import type { Plan } from "../hooks.js";
import type { Run } from "../run.js";

export const DEFAULT_IDLE_MS = 120_000;

export interface Listeners extends Pick<
  CallSettings,
  "onDelta" | "onRetry" | "onWarning" | "onUnreported" | "onAnswered"
> {
  onUsage: (modelId: string, usage: Partial<Usage> | undefined) => void;
}

/** The models that one run may ask: the one that a step plans for, and then the fallbacks. */
export class Models<Context> {
  readonly #known: Model[] = [];
  /** By the planned model's id, how many fallbacks this run has moved down. */
  readonly #fallbacks = new Map<string | undefined, number>();
  /** Those of the step in progress. */
  #tools: ToolSet<Context> | undefined;

  constructor(private readonly run: Run<Context>) {}

  /** The run stays with the model that answered. A replayed step says so too. */
  stayWith(plannedId: string | undefined, fallbacks: number): void {
    this.#fallbacks.set(plannedId, fallbacks);
  }

  async call(
    request: ConverseRequest,
    plan: Plan<Context>,
    listeners: Listeners,
  ): Promise<{ response: ConverseResponse; modelId: string; fallbacks: number; sent: ConverseRequest }> {
    const { fallbackModels = [] } = this.run.options;
    this.#tools = toolSetBehind(plan.toolbox.runTool);
    for (let fallbacks = this.#fallbacks.get(plan.request.modelId) ?? 0; ; fallbacks++) {
      const { sent, choice } = this.#choose(request, plan, fallbacks);
      const { modelId } = choice;
      const hasFallback = fallbacks < fallbackModels.length;
      try {
        const response = await callModel(sent, this.#modelFor(choice), {
          ...this.#settings(),
          ...listeners,
          hasFallback,
        });
        listeners.onUsage(modelId, response.usage);
        const message = `The fallback model ${modelId} answered, since the one before was throttled or unavailable.`;
        if (fallbacks > 0) listeners.onWarning({ code: "fallback_model", message });
        return { response, modelId, fallbacks, sent };
      } catch (error) {
        if (!(error instanceof ConversationError)) throw error;
        if (error.usage.totalTokens > 0) listeners.onUsage(modelId, error.usage);
        if (!hasFallback || (error.code !== "throttled" && error.code !== "unavailable")) throw error;
        listeners.onRetry({ attempt: fallbacks + 1, delayMs: 0, error: error.cause });
      }
    }
  }

  #choose(
    request: ConverseRequest,
    plan: Plan<Context>,
    fallbacks: number,
  ): { sent: ConverseRequest; choice: ModelChoice } {
    const { options } = this.run;
    const fallback = options.fallbackModels?.[fallbacks - 1];
    if (fallback) {
      const { client = plan.client, modelFamily, system = request.system, ...fields } = fallback;
      const blocks = typeof system === "string" ? [{ text: system }] : system;
      // Those fields are in one provider's own words.
      const inherited = { ...request, additionalModelRequestFields: undefined, system: blocks };
      // A project belongs to one region.
      if (client !== plan.client && "projectIdentifier" in inherited) inherited.projectIdentifier = undefined;
      const sent = { ...inherited, ...withoutUndefined(fields) };
      return { sent, choice: { modelId: fallback.modelId, client, modelFamily } };
    }
    // A family that was given for one model says nothing about another that a hook has chosen.
    const { modelId = "" } = request;
    const givenFor = plan.modelFamily === options.modelFamily ? options.modelId : plan.request.modelId;
    return {
      sent: request,
      choice: {
        modelId,
        client: plan.client,
        modelFamily: modelId === givenFor ? plan.modelFamily : undefined,
      },
    };
  }

  #modelFor(choice: ModelChoice): Model {
    const isSame = ({ choice: { modelId, client, modelFamily } }: Model) =>
      modelId === choice.modelId && client === choice.client && modelFamily === choice.modelFamily;
    const known = this.#known.find(isSame);
    if (known) return known;

    const { journal, options, output, handle } = this.run;
    const { isStreamed } = handle;
    const { state } = journal;
    const model = new Model(
      choice,
      {
        cache: options.cache,
        format: output?.format,
        isStreamed,
        question: state.question?.content ?? [],
        builtInOf: (name) => this.#tools?.find(name)?.builtIn,
      },
      {
        history: () => state.messages,
        beforeQuestion: () =>
          state.parts
            .filter((part, at, all) => at === 0 || at < all.length - 1 || !isQuestion(part))
            .map(toMessage),
        stored: journal.isStored ? state.cures : undefined,
        keep: (cure) => journal.record({ type: "cure", cure }),
      },
    );
    this.#known.push(model);
    return model;
  }

  #settings() {
    const { options, lifetime } = this.run;
    const { retry, timeouts, recover = true } = options;
    return {
      recover,
      signal: lifetime.stopping,
      endsAt: lifetime.endsAt,
      retry,
      timeouts: { requestMs: timeouts?.requestMs ?? 600_000, idleMs: timeouts?.idleMs ?? DEFAULT_IDLE_MS },
    };
  }
}
