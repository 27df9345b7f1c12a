import type { ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import type { Wanted } from "../../bedrock/build-request.js";
import { ModelCall, type Answer, type CallSettings } from "../../bedrock/call-model.js";
import { Model, type ModelChoice } from "../../bedrock/model.js";
import { sumUsage } from "../../support/converse/usage.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { withoutUndefined } from "../../support/values.js";
import { toolSetBehind } from "../../tools/tool-set.js";
import type { Plan } from "../hooks.js";
import type { Run } from "../run.js";
import type { Spending } from "../tally.js";

export const DEFAULT_IDLE_MS = 120_000;

export interface Listeners extends Pick<CallSettings, "onDelta" | "onRetry"> {
  spend: (spending: Spending) => void;
}

/** An answer, with who gave it and the request as that model's was before it was built. */
export interface ModelAnswer extends Answer {
  modelId: string;
  /** How far down `fallbackModels` it is. */
  fallbacks: number;
  wanted: Wanted;
}

/** The models that one run may ask: the one that a step plans for, and then the fallbacks. */
export class Models<Context> {
  readonly #known: Model[] = [];
  /** By the planned model's id, how many fallbacks this run has moved down. */
  readonly #fallbacks = new Map<string | undefined, number>();

  constructor(private readonly run: Run<Context>) {}

  /** The run stays with the model that answered. A replayed step says so too. */
  stayWith(plannedId: string | undefined, fallbacks: number): void {
    this.#fallbacks.set(plannedId, fallbacks);
  }

  async call(request: ConverseRequest, plan: Plan<Context>, listeners: Listeners): Promise<ModelAnswer> {
    const { options, lifetime } = this.run;
    const { fallbackModels = [], retry, timeouts, recover = true } = options;
    for (let fallbacks = this.#fallbacks.get(plan.request.modelId) ?? 0; ; fallbacks++) {
      const { sent, choice } = this.#choose(request, plan, fallbacks);
      const { modelId } = choice;
      const hasFallback = fallbacks < fallbackModels.length;
      const wanted = this.#wanted(sent, plan);
      try {
        const answer = await new ModelCall(wanted, this.#modelFor(choice), {
          ...listeners,
          onUnreported: (unreportedUsage) => listeners.spend({ unreportedUsage }),
          signal: lifetime.stopping,
          endsAt: lifetime.endsAt,
          timeouts: {
            requestMs: timeouts?.requestMs ?? 600_000,
            idleMs: timeouts?.idleMs ?? DEFAULT_IDLE_MS,
          },
          retry,
          recover,
          hasFallback,
        }).run();
        listeners.spend({ usageByModel: { [modelId]: sumUsage(answer.response.usage) } });
        answer.outgoing.warnings.forEach(this.run.warn);
        const message = `The fallback model ${modelId} answered, since the one before was throttled or unavailable.`;
        if (fallbacks > 0) this.run.warn({ code: "fallback_model", message });
        return { ...answer, modelId, fallbacks, wanted };
      } catch (error) {
        if (!(error instanceof ConversationError)) throw error;
        if (error.usage.totalTokens > 0) listeners.spend({ usageByModel: { [modelId]: error.usage } });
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
    const model = this.#known.find(isSame) ?? new Model(choice);
    if (!this.#known.includes(model)) this.#known.push(model);
    return model;
  }

  #wanted(request: ConverseRequest, { toolbox }: Plan<Context>): Wanted {
    const { hookMessages, journal, options, output, handle } = this.run;
    const tools = toolSetBehind(toolbox.runTool);
    return {
      request,
      blocks: hookMessages.takeBack(request.messages),
      omissions: journal.conversation.omissions,
      cache: options.cache,
      format: output?.format,
      isStreamed: handle.isStreamed,
      builtInOf: (name) => tools?.find(name)?.builtIn,
    };
  }
}
