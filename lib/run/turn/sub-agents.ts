import { toolsRunBy } from "../../history/step-calls.js";
import { InnerJournal } from "../../journal/inner-journal.js";
import { decisionsInside } from "../../support/converse/decisions.js";
import type { ConversationError } from "../../support/errors/conversation-error.js";
import { subAgentFailed, whatRan } from "../../support/errors/tool-failure.js";
import type { PreparedCall } from "../../tools/prepare.js";
import type { CallResult } from "../../tools/results/results.js";
import type { StepToolCall } from "../hooks.js";
import type { Run } from "../run.js";
import { addSpending, type AgentSeat, type Parent, type Spending } from "../tally.js";

type Ready = PreparedCall & { fate: "ready" };

/** What a sub-agent that waits changes in its call's turn. */
export interface Pausable {
  /** The calls whose sub-agents wait. They get no result, and the calls that have yet to start wait with them. */
  paused: Set<string>;
  /** What one of those sub-agents rejected with, as for a decision that cannot be used. */
  failure?: unknown;
}

/** Answers a call at its checkpoint. What its sub-agents spend counts at once, and again from the record in a replay. */
export async function withSubAgents(
  run: Run,
  call: StepToolCall,
  turn: Pausable,
  work: (mayStartSubAgents: (prepared: Ready) => Ready) => Promise<CallResult>,
): Promise<CallResult> {
  const { checkpoints, tally, lifetime, history, options } = run;
  const earlier = history.openTurn?.agents.get(call.toolUseId);
  let spent: Spending | undefined;
  const toolsRun = earlier ? toolsRunBy(earlier) : [];
  const failures: ConversationError[] = [];
  const parent: Parent = {
    noteFailure: (error) => void failures.push(error),
    noteToolRun(name) {
      toolsRun.push(name);
      tally.noteToolRun(name);
    },
    client: options.client,
    endsAt: lifetime.endsAt,
    stopping: lifetime.stopping,
    isSpent: () => tally.isSpent(),
    spend(spending) {
      spent = addSpending(spent ?? {}, spending);
      tally.spend(spending);
    },
  };

  // A call has one conversation. If a hook runs the tool again, that sub-agent is on its own.
  const seats = run.journal.isStored ? [seatFor(run, call, turn)] : [];
  function mayStartSubAgents({ tool, ...prepared }: Ready): Ready {
    const parentRun = { ...parent, seat: tool.agent && seats.pop() };
    return {
      ...prepared,
      tool: { ...tool, run: (input, given) => tool.run(input, { ...given, parentRun }) },
    };
  }

  const result = await checkpoints.tool(call, async () => {
    const answered = await work(mayStartSubAgents);
    return { ...withSubAgentsTold(answered, toolsRun, failures), ...spent };
  });
  if (!spent && result.usageByModel) tally.spend(result);
  result.warnings?.forEach(run.warn);
  return result;
}

function seatFor({ journal, options }: Run, { toolUseId }: StepToolCall, turn: Pausable): AgentSeat {
  let inner: InnerJournal | undefined;
  return {
    openJournal: () => (inner = new InnerJournal(journal, toolUseId)),
    get decisions() {
      return decisionsInside(toolUseId, options.decisions);
    },
    pause(error) {
      if (!inner?.isAttached) return;
      turn.paused.add(toolUseId);
      turn.failure ??= error;
    },
  };
}

/** However the tool came to fail, the model hears what all of its sub-agents did, and not what their errors say. */
function withSubAgentsTold(
  result: CallResult,
  toolsRun: string[],
  failures: ConversationError[],
): CallResult {
  const { toolResult } = result;
  if (toolResult.status !== "error" || toolsRun.length + failures.length === 0) return result;
  const content = toolResult.content.map((block) =>
    block.text === undefined
      ? block
      : {
          text: failures.reduce(
            (text, error) => text.replaceAll(error.message, subAgentFailed(error)),
            block.text,
          ),
        },
  );
  if (toolsRun.length === 0) return { ...result, toolResult: { ...toolResult, content } };
  const { sentence } = whatRan(toolsRun);
  if (!content.some(({ text }) => text?.includes(sentence))) content.push({ text: sentence });
  return { ...result, toolResult: { ...toolResult, content }, outcome: "unknown" };
}
