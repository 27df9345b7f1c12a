import { addByModel, sumUsage } from "../messages/usage.js";
import type { PreparedCall } from "../tools/prepare.js";
import type { CallResult } from "../tools/results.js";
import type { StepToolCall } from "./hooks.js";
import { setParent, type Parent } from "./parents.js";
import type { Run } from "./run.js";
import type { Spending } from "./tally.js";

type Ready<Context> = PreparedCall<Context> & { fate: "ready" };

/** Answers a call at its checkpoint. What its sub-agents spend counts at once, and again from the record in a replay. */
export async function withSubAgents<Context>(
  { checkpoints, tally, lifetime }: Run<Context>,
  call: StepToolCall,
  work: (mayStartSubAgents: (prepared: Ready<Context>) => Ready<Context>) => Promise<CallResult>,
): Promise<CallResult> {
  let spent: Spending | undefined;
  const parent: Parent = {
    endsAt: lifetime.endsAt,
    stopping: lifetime.stopping,
    isSpent: () => tally.isSpent(),
    spend(spending) {
      spent = {
        usageByModel: addByModel(spent?.usageByModel ?? {}, spending.usageByModel ?? {}),
        unreportedUsage: sumUsage(spent?.unreportedUsage, spending.unreportedUsage),
      };
      tally.spend(spending);
    },
  };

  function mayStartSubAgents(prepared: Ready<Context>): Ready<Context> {
    const run: typeof prepared.tool.run = (input, context) => {
      setParent(context, parent);
      return prepared.tool.run(input, context);
    };
    return { ...prepared, tool: { ...prepared.tool, run } };
  }

  const result = await checkpoints.tool(call, async () => {
    const answered = await work(mayStartSubAgents);
    return { ...answered, ...spent };
  });
  if (!spent && result.usageByModel) tally.spend(result);
  return result;
}
