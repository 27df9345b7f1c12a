import type { ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { missesNewFile } from "../../bedrock/build-request.js";
import type { Sent } from "../../journal/changes.js";
import { blocksOf } from "../../support/converse/blocks.js";
import { stateOfReply, wasInputBlocked } from "../../support/converse/stop-reasons.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { omit } from "../../support/values.js";
import { toolSetBehind } from "../../tools/tool-set.js";
import type { Omission } from "../../view/omissions.js";
import { Compactor } from "../compaction/compactor.js";
import type { ModelOutcome, ModelResponse, Plan } from "../hooks.js";
import type { Run } from "../run.js";
import { addSpending, type Spending } from "../tally.js";
import { failIfIncomplete } from "./conclude.js";
import { Deltas } from "./deltas.js";
import { throughModelHooks, type HookedCall } from "./model-hooks.js";
import type { Asking } from "./models.js";
import { withheldBy } from "./plan.js";
import { noteSent } from "./sent.js";

/** Asks the model for one step. It rejects with the failure, once its tokens are counted. */
export async function ask(
  run: Run,
  plan: Plan,
  { dropsCalls = false } = {},
): Promise<ModelOutcome & { response: ConverseResponse }> {
  const { checkpoints, journal, tally, handle } = run;
  const { modelId = "" } = plan.request;
  const deltas = new Deltas(run, toolSetBehind(plan.toolbox.runTool)!, dropsCalls);
  let isReplayed = true;
  const outcome = await checkpoints.model(modelId, () => {
    isReplayed = false;
    return outcomeOf(run, plan, deltas);
  });
  if (isReplayed) journal.omit((outcome.omissions ?? []) as Omission[]);
  if (outcome.sent) journal.record({ type: "sent", sent: outcome.sent as Sent });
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

async function outcomeOf(run: Run, plan: Plan, deltas: Deltas): Promise<ModelOutcome> {
  const { tally, journal, history } = run;
  const known = journal.conversation.omissions.length;
  let spent: Spending = {};
  const spend = (more: Spending) => (spent = addSpending(spent, more));
  const compactor = new Compactor(run, plan, spend);

  const call = await askWithRoom(run, compactor, deltas, spend).catch((failure: unknown): HookedCall => ({
    failure,
    answers: [],
    sent: plan.request,
  }));
  const { response, failure, sent } = call;
  const answer = call.answers.at(-1);
  const state = stateOfReply(response ?? {}, sent.inferenceConfig?.maxTokens);
  if (response && state !== "blocked") compactor.keepGuesses();
  return {
    response,
    failure,
    usageByModel: spent.usageByModel ?? {},
    unreportedUsage: spent.unreportedUsage,
    missedFile: answer?.wanted.format && missesNewFile(answer.wanted, answer.outgoing),
    omissions: journal.conversation.omissions.slice(known),
    sent:
      answer &&
      response &&
      noteSent(run, answer, { fixedTokens: compactor.fixedTokens, isCompacted: compactor.plan !== plan }),
    modelId: answer?.modelId ?? plan.request.modelId ?? "",
    fallbacks: answer?.fallbacks ?? 0,
    state,
    isInputBlocked: state === "blocked" && wasInputBlocked(response ?? {}),
    withheld: withheldBy(sent, plan.toolbox, history),
    warnings: [...tally.warnings],
  };
}

/** Compacts first if the request would be too long, and again if Bedrock finds that it is. */
async function askWithRoom(run: Run, compactor: Compactor, deltas: Deltas, spend: Asking["spend"]) {
  const { recover = true, store, cache } = run.options;
  await compactor.makeRoom();
  for (let attempt = 1; ; attempt++) {
    const { plan, mayCureOverflow } = compactor;
    const { toolConfig, messages = [] } = plan.request;
    const goesOn = toolConfig ?? store ?? (run.history.parts.length > 1 || messages.length > 1);
    const asking: Asking = {
      onDelta: deltas.add,
      onRetry: deltas.retry,
      spend,
      cache: cache ?? (goesOn ? "everywhere" : "prefix"),
      format: run.output?.format,
      may: { simplify: recover, shrink: recover && !mayCureOverflow },
    };
    const call = await throughModelHooks(run, plan, asking, (repeat, error) => {
      if (deltas.hasStreamed) deltas.retry({ attempt: repeat, delayMs: 0, error });
    });
    const { lastError } = call;
    if (
      !mayCureOverflow ||
      !(lastError instanceof ConversationError) ||
      lastError.code !== "context_overflow"
    )
      return call;
    deltas.retry({ attempt, delayMs: 0, error: lastError.cause });
    await compactor.cureOverflow();
  }
}
