import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { Repairer, repairMessages, type Repair } from "../messages/repair.js";
import type { ToolFailure } from "../messages/tool-failure.js";
import type { Journal } from "../stores/journal.js";

/** A run's history, once it has been loaded or passed in and checked. */
export interface History {
  /** Knows the ids and names in use, and mends each turn that joins the history. */
  repairer: Repairer;
  repairs: Repair[];
  /** By `toolUseId`, the open calls that must never run. */
  flaws: ReadonlyMap<string, ToolFailure>;
  /** The history as it stands now, for a request. */
  sendable(): Message[];
}

export async function loadHistory(journal: Journal, given: readonly Message[] = []): Promise<History> {
  const { state } = journal;
  const repairer = new Repairer();
  await journal.load();
  const { messages, repairs, flaws } = repairer.history(journal.isStored ? state.wholeMessages : given);
  if (!journal.isStored) journal.record({ type: "messages", messages, at: 0 });

  for (const { toolResult } of state.openTurn?.results.values() ?? []) repairer.result(toolResult);
  for (const id of state.goneIds.calls) repairer.ids.take(id);

  // A log is never rewritten, so what it needs is mended in each request.
  const isDamaged = journal.isStored && repairs.length > 0;
  return {
    repairer,
    repairs,
    flaws,
    sendable: () => (isDamaged ? repairMessages(state.messages) : state.messages),
  };
}
