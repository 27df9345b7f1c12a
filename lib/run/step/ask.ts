import type { ConverseRequest, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { missesNewFile } from "../../bedrock/build-request.js";
import { blocksOf } from "../../support/converse/blocks.js";
import { stateOfReply, wasInputBlocked } from "../../support/converse/stop-reasons.js";
import { sumUsage } from "../../support/converse/usage.js";
import { omit } from "../../support/values.js";
import type { Omission } from "../../view/omissions.js";
import { wrap, type ModelOutcome, type ModelResponse, type Next, type Plan } from "../hooks.js";
import type { Run } from "../run.js";
import { addSpending, type Spending } from "../tally.js";
import { failIfIncomplete } from "./conclude.js";
import { Deltas } from "./deltas.js";
import { callModels, type ModelAnswer } from "./models.js";
import { offeredTools, withheldBy } from "./plan.js";

/** Asks the model through the `model` hooks. It rejects with the failure, once its tokens are counted. */
export async function ask(
  run: Run,
  plan: Plan,
  { dropsCalls = false } = {},
): Promise<ModelOutcome & { response: ConverseResponse }> {
  const { checkpoints, journal, tally, handle } = run;
  const { modelId = "" } = plan.request;
  const deltas = new Deltas(run, offeredTools(run, plan, []), dropsCalls);
  let isReplayed = true;
  const outcome = await checkpoints.model(modelId, () => {
    isReplayed = false;
    return throughHooks(run, plan, deltas);
  });
  if (isReplayed) journal.omit((outcome.omissions ?? []) as Omission[]);
  const { response } = outcome;
  tally.spend(outcome);
  if (!response) throw outcome.failure;

  run.fallbacks.set(modelId, outcome.fallbacks);
  for (const warning of outcome.warnings) handle.warn(warning);
  if (handle.isStreamed) deltas.finish(blocksOf(response.output?.message));
  tally.noteReply(omit(response as Partial<ModelResponse>, "output", "modelId"), outcome.modelId);
  failIfIncomplete(run, outcome);
  return { ...outcome, response };
}

async function throughHooks(run: Run, plan: Plan, deltas: Deltas): Promise<ModelOutcome> {
  const { middleware, handle, lifetime, tally, journal, history } = run;
  const answers: ModelAnswer[] = [];
  const answeringId = () => answers.at(-1)?.modelId ?? plan.request.modelId ?? "";
  let sent = plan.request;
  let spent: Spending = {};
  let calls = 0;
  let lastError: unknown;
  const spend = (more: Spending) => (spent = addSpending(spent, more));

  const naming = (next: Next<ConverseRequest, ConverseResponse>) => (request?: ConverseRequest) =>
    next(request).then((response) => ({ ...response, modelId: answeringId() }));
  const hooked = wrap<ConverseRequest, ConverseResponse>(
    middleware.map(
      (layer) => layer.model && ((request, next) => layer.model!(request, naming(next), handle)),
    ),
    async (request) => {
      if (deltas.hasStreamed) deltas.retry({ attempt: calls, delayMs: 0, error: lastError });
      calls++;
      sent = request;
      try {
        const answer = await callModels(run, request, plan, deltas, spend);
        answers.push(answer);
        sent = answer.wanted.request;
        journal.omit(answer.omissions);
        return answer.response;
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
    if (calls === 0) spend({ usageByModel: { [answeringId()]: sumUsage(response.usage) } });
  } catch (error) {
    failure = error;
  }
  const answer = answers.at(-1);
  const state = stateOfReply(response ?? {}, sent.inferenceConfig?.maxTokens);
  return {
    response,
    failure,
    usageByModel: spent.usageByModel ?? {},
    unreportedUsage: spent.unreportedUsage,
    missedFile: answer?.wanted.format && missesNewFile(answer.wanted, answer.outgoing),
    omissions: answers.flatMap(({ omissions }) => omissions),
    modelId: answeringId(),
    fallbacks: answer?.fallbacks ?? 0,
    state,
    isInputBlocked: state === "blocked" && wasInputBlocked(response ?? {}),
    withheld: withheldBy(sent, plan.toolbox, history),
    warnings: [...tally.warnings],
  };
}
