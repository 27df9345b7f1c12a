import type { ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import type { Wanted } from "../../bedrock/build-request.js";
import { ModelCall, type Answer, type CallSettings } from "../../bedrock/call-model.js";
import { tokenScaleOf } from "../../bedrock/families/families.js";
import { Model, type ModelChoice } from "../../bedrock/model.js";
import { scaledUsage, sumUsage } from "../../support/converse/usage.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { withoutUndefined } from "../../support/values.js";
import { toolSetBehind } from "../../tools/tool-set.js";
import type { Plan } from "../hooks.js";
import type { Run } from "../run.js";
import type { Spending } from "../tally.js";

export const DEFAULT_IDLE_MS = 120_000;

/** How one request is asked. */
export interface Asking
  extends Pick<CallSettings, "onDelta" | "onRetry" | "may">, Pick<Wanted, "cache" | "format"> {
  spend: (spending: Spending) => void;
}

/** An answer, with who gave it and the request as that model's was before it was built. */
export interface ModelAnswer extends Answer {
  modelId: string;
  model: Model;
  /** How far down `fallbackModels` it is. */
  fallbacks: number;
  wanted: Wanted;
}

/** Asks the model that a step plans for, or the fallback that the run has come to, and then the later ones. */
export async function callModels(
  run: Run,
  request: ConverseRequest,
  plan: Plan,
  { cache, format, spend, ...settings }: Asking,
): Promise<ModelAnswer> {
  const { options, lifetime, journal, warn } = run;
  const { fallbackModels = [], retry } = options;
  const { requestMs = 600_000, idleMs = DEFAULT_IDLE_MS } = options.timeouts ?? {};
  const tools = toolSetBehind(plan.toolbox.runTool);
  for (let fallbacks = run.fallbacks.get(plan.request.modelId) ?? 0; ; fallbacks++) {
    const { sent, choice } = choose(options, request, plan, fallbacks);
    const { modelId } = choice;
    const hasFallback = fallbacks < fallbackModels.length;
    const wanted: Wanted = {
      request: sent,
      blocks: run.hookMessages.takeBack(request.messages),
      omissions: journal.conversation.omissions,
      cache,
      format,
      isStreamed: run.handle.isStreamed,
      builtInOf: (name) => tools?.find(name)?.builtIn,
    };
    try {
      const model = modelFor(choice, run.models);
      const answer = await new ModelCall(wanted, model, {
        ...settings,
        onUnreported: (usage) => spend({ unreportedUsage: scaledUsage(usage, tokenScaleOf(model.traits)) }),
        signal: lifetime.stopping,
        endsAt: lifetime.endsAt,
        timeouts: { requestMs, idleMs },
        retry,
        hasFallback,
      }).run();
      spend({ usageByModel: { [modelId]: sumUsage(answer.response.usage) } });
      answer.outgoing.warnings.forEach(warn);
      const message = `The fallback model ${modelId} answered, since the one before was throttled or unavailable.`;
      if (fallbacks > 0) warn({ code: "fallback_model", message });
      return { ...answer, modelId, model, fallbacks, wanted };
    } catch (error) {
      if (!(error instanceof ConversationError)) throw error;
      if (error.usage.totalTokens > 0) spend({ usageByModel: { [modelId]: error.usage } });
      if (!hasFallback || (error.code !== "throttled" && error.code !== "unavailable")) throw error;
      settings.onRetry({ attempt: fallbacks + 1, delayMs: 0, error: error.cause });
    }
  }
}

/** The model that a step will ask first. */
export function firstModelOf({ options, fallbacks, models }: Run, plan: Plan): Model {
  const { choice } = choose(options, plan.request, plan, fallbacks.get(plan.request.modelId) ?? 0);
  return modelFor(choice, models);
}

function choose(options: Run["options"], request: ConverseRequest, plan: Plan, fallbacks: number) {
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
  const modelFamily = modelId === givenFor ? plan.modelFamily : undefined;
  return { sent: request, choice: { modelId, client: plan.client, modelFamily } };
}

function modelFor(choice: ModelChoice, known: Set<Model>): Model {
  const isSame = ({ choice: { modelId, client, modelFamily } }: Model) =>
    modelId === choice.modelId && client === choice.client && modelFamily === choice.modelFamily;
  const model = [...known].find(isSame) ?? new Model(choice);
  known.add(model);
  return model;
}
