import type { ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { sumUsage } from "../../support/converse/usage.js";
import { wrap, type Next, type Plan } from "../hooks.js";
import type { Run } from "../run.js";
import { callModels, type Asking, type ModelAnswer } from "./models.js";

/** What came of one pass through the `model` hooks, which may call the model any number of times. */
export interface HookedCall {
  /** As the hooks gave it. It is absent if they failed. */
  response?: ConverseResponse;
  failure?: unknown;
  answers: ModelAnswer[];
  /** The last request that got past the hooks, and its error, whatever the hooks made of that. */
  sent: ConverseRequest;
  lastError?: unknown;
}

/** It never rejects. `beforeRepeat` hears that a hook asks again. */
export async function throughModelHooks(
  run: Run,
  plan: Plan,
  asking: Asking,
  beforeRepeat: (attempt: number, error: unknown) => void = () => {},
): Promise<HookedCall> {
  const { middleware, handle, lifetime } = run;
  const call: HookedCall = { answers: [], sent: plan.request };
  const answeringId = () => call.answers.at(-1)?.modelId ?? plan.request.modelId ?? "";
  let calls = 0;

  const naming = (next: Next<ConverseRequest, ConverseResponse>) => async (request?: ConverseRequest) => {
    const response = await next(request);
    return { ...response, modelId: answeringId() };
  };
  const hooked = wrap<ConverseRequest, ConverseResponse>(
    middleware.map(
      (layer) => layer.model && ((request, next) => layer.model!(request, naming(next), handle)),
    ),
    async (request) => {
      if (calls > 0) beforeRepeat(calls, call.lastError);
      calls++;
      call.sent = request;
      try {
        const answer = await callModels(run, request, plan, asking);
        call.answers.push(answer);
        call.sent = answer.wanted.request;
        call.lastError = undefined;
        if (!run.isSummarising) run.journal.omit(answer.omissions);
        return answer.response;
      } catch (error) {
        call.lastError = error;
        throw error;
      }
    },
  );

  try {
    const working = hooked(plan.request);
    // A hook may ignore the signal. The model call itself never does.
    const response = await (middleware.some((layer) => layer.model) ? lifetime.bounded(working) : working);
    // A hook that never called `next` may have asked another service.
    if (calls === 0) asking.spend({ usageByModel: { [answeringId()]: sumUsage(response.usage) } });
    return { ...call, response };
  } catch (failure) {
    return { ...call, failure };
  }
}
