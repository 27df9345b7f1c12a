// A turn that the conversation goes on without, and the results that still come for it.
import { pendingIn, unansweredIn, waitingIn, type Agent, type OpenTurn } from "../../history/open-turn.js";
import { CLOSED_CALL, NO_RESULT } from "../../history/repair/pairing.js";
import { toolsRunBy } from "../../history/step-calls.js";
import type { TranscriptCall } from "../../history/transcript-call.js";
import { errorResult, quoted } from "../../support/converse/blocks.js";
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

/**
 * Answers the open calls with an error, once this run is sure to have the conversation. `outcome` is that of a call of
 * which no more is known.
 */
export async function close(
  run: Run,
  open: Readonly<OpenTurn>,
  outcome: "unknown" | "not_run",
): Promise<void> {
  await run.journal.save();
  const calls = unansweredIn(open).map((call) =>
    throughGateway(toToolCall(call), { find: run.handover.findTool }),
  );
  const index = (run.options.messages?.length || run.history.wholeMessages.length) - 1;
  run.emit({ type: "repair", repairs: calls.map(() => ({ index, description: CLOSED_CALL })) });
  const waiting = waitingIn(open);
  for (const { toolUseId, name } of calls) {
    const agent = open.agents.get(toolUseId);
    const mayComeLate = open.savedPending
      ? waiting.some((call) => call.toolUseId === toolUseId && call.waitsFor === "result")
      : neverNeedsApproval(run.handover.findTool(name));
    const said = agent
      ? ofAgent(agent, outcome)
      : mayComeLate
        ? { text: NO_RESULT_YET, outcome: "unknown" as const }
        : ofCall(outcome);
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

function ofCall(outcome: "unknown" | "not_run") {
  return { text: outcome === "unknown" ? NO_RESULT : NOT_APPROVED, outcome };
}

function ofAgent(agent: Agent, outcome: "unknown" | "not_run") {
  const ran = toolsRunBy(agent);
  const open = agent.history.openTurn;
  const doubtful = !open
    ? []
    : outcome === "unknown"
      ? pendingIn(open)
      : waitingIn(open).filter(({ waitsFor }) => waitsFor === "result");
  if (ran.length + doubtful.length === 0) return ofCall(outcome);
  const sentences = [
    outcome === "unknown" ? NO_RESULT : AGENT_LEFT,
    ...(ran.length > 0 ? [whatRan(ran).sentence] : []),
    ...(doubtful.length > 0
      ? [`These of its tools may have run: ${doubtful.map(({ name }) => name).join(", ")}.`]
      : []),
  ];
  return { text: sentences.join(" "), outcome: "unknown" as const };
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
