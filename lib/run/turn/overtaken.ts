// A turn that the conversation goes on without, and the results that still come for it.
import { pendingIn, unansweredIn, waitingIn, type Agent, type OpenTurn } from "../../history/open-turn.js";
import { CLOSED_CALL, NO_RESULT } from "../../history/repair/pairing.js";
import { toolsRunBy } from "../../history/step-calls.js";
import type { TranscriptCall } from "../../history/transcript-call.js";
import { errorResult } from "../../support/converse/blocks.js";
import type { PendingCall } from "../../support/converse/decisions.js";
import { quoted } from "../../support/converse/quoting.js";
import { notRun, whatRan } from "../../support/errors/tool-failure.js";
import { CANCELLED } from "../../tools/prepare.js";
import { failure } from "../../tools/results/results.js";
import { toToolCall } from "../../tools/run-tools.js";
import { throughGateway, toolSetBehind, type Callable } from "../../tools/tool-set.js";
import { resultEvent } from "../events.js";
import type { ConversationOptions, Middleware } from "../options.js";
import type { Run } from "../run.js";
import { offeredTools } from "../step/plan.js";
import { answerCall, newTurn, recordResult } from "./turn.js";

const NOT_APPROVED = "Error: The tool did not run: the conversation went on before the turn was approved.";
const NO_RESULT_YET =
  "Error: The conversation went on before this call's result came. Its outcome is unknown: it may have taken effect, and its result may still come.";
const AGENT_LEFT = "Error: The conversation went on while the sub-agent waited, so it did not finish.";

type Outcome = "unknown" | "not_run";

/** What the model is told of a call that is closed. */
interface Closing {
  text: string;
  outcome: Outcome;
}

/**
 * Answers the open calls with an error, once this run is sure to have the conversation. `outcome` is that of a call of
 * which no more is known.
 */
export async function close(run: Run, open: Readonly<OpenTurn>, outcome: Outcome): Promise<void> {
  await run.journal.save();
  const calls = unansweredIn(open).map((call) =>
    throughGateway(toToolCall(call), { find: run.handover.findTool }),
  );
  const index = (run.options.messages?.length || run.history.wholeMessages.length) - 1;
  run.emit({ type: "repair", repairs: calls.map(() => ({ index, description: CLOSED_CALL })) });
  const awaited = new Set(awaitingResultsIn(open).map(({ toolUseId }) => toolUseId));
  for (const { toolUseId, name } of calls) {
    const mayComeLate = open.savedPending
      ? awaited.has(toolUseId)
      : neverNeedsApproval(run.handover.findTool(name));
    const agent = open.agents.get(toolUseId);
    const said = agent ? ofAgent(agent, outcome) : ofCall(outcome, mayComeLate);
    const result = { ...errorResult(toolUseId, said.text), outcome: said.outcome };
    recordResult(run, { name }, result, { mayComeLate: mayComeLate || undefined });
  }
}

/** For a turn that nobody has heard of yet. */
export function closeUnstarted(run: Run, open: Readonly<OpenTurn>): void {
  for (const call of unansweredIn(open).map(toToolCall))
    recordResult(run, call, failure(notRun(CANCELLED), call, {}));
}

/** For a history that does not say what its calls waited for. */
function neverNeedsApproval(tool: Callable | undefined): boolean {
  return tool?.external === true && !tool.needsApproval;
}

function awaitingResultsIn(open: Readonly<OpenTurn>): PendingCall[] {
  return waitingIn(open).filter(({ waitsFor }) => waitsFor === "result");
}

function ofCall(outcome: Outcome, mayComeLate = false): Closing {
  if (mayComeLate) return { text: NO_RESULT_YET, outcome: "unknown" };
  return { text: outcome === "unknown" ? NO_RESULT : NOT_APPROVED, outcome };
}

function ofAgent(agent: Agent, outcome: Outcome): Closing {
  const ran = toolsRunBy(agent);
  const doubtful = doubtfulIn(agent, outcome).map(({ name }) => name);
  if (ran.length + doubtful.length === 0) return ofCall(outcome);
  const sentences = [outcome === "unknown" ? NO_RESULT : AGENT_LEFT];
  if (ran.length > 0) sentences.push(whatRan(ran).sentence);
  if (doubtful.length > 0) sentences.push(`These of its tools may have run: ${doubtful.join(", ")}.`);
  return { text: sentences.join(" "), outcome: "unknown" };
}

/** A sub-agent's open calls that may have taken effect. */
function doubtfulIn({ history: { openTurn } }: Agent, outcome: Outcome): PendingCall[] {
  if (!openTurn) return [];
  return outcome === "unknown" ? pendingIn(openTurn) : awaitingResultsIn(openTurn);
}

/** Takes each result through the `tool` hooks, and leaves it for the next model call as a note. */
export async function keepLateResults(run: Run, calls: TranscriptCall[]): Promise<void> {
  const { journal, options } = run;
  // No hook may have an effect before this run has the lease.
  await journal.save();
  // The call took place, whatever tools are offered today.
  const external: Callable = { external: true, validate: (input) => input, run() {} };
  const turn = newTurn([], { ...offeredTools(run, { toolbox: options.toolbox }, []), find: () => external });
  for (const [index, { toolUseId, name, input, via = [] }] of calls.entries()) {
    const decision = options.decisions?.[toolUseId];
    const call = { toolUseId, name, input, step: 0, index, decision, innerLayers: layersAlong(via, options) };
    const { toolResult, outcome } = await answerCall(run, call, turn);
    run.emit(() => resultEvent(name, toolResult, { outcome }));
    const label = `[An earlier call of ${name}, whose outcome was unknown, has now reported back.]`;
    const content = [{ text: label }, ...quoted({ toolResult })];
    journal.record({ type: "arrive", kind: "late", name: toolUseId, content, at: Date.now() });
  }
}

function layersAlong([name, ...rest]: string[], { toolbox }: Partial<ConversationOptions>): Middleware[] {
  const tool = name && toolbox ? toolSetBehind(toolbox.runTool)?.find(name) : undefined;
  const agent = tool?.agent as ConversationOptions | undefined;
  return agent ? [...(agent.middleware || []), ...layersAlong(rest, agent)] : [];
}
