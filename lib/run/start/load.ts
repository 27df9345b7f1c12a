import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { Repairer, repairMessages, type Repair } from "../../history/repair/repair.js";
import type { ToolFailure } from "../../support/errors/tool-failure.js";
import type { Journal } from "../../journal/journal.js";
import { toolSetBehind } from "../../tools/tool-set.js";
import type { ConversationOptions } from "../options.js";
import { takeShownInputs, withShownInputs } from "./shown-inputs.js";

/** A run's history, once it has been loaded or passed in and checked. */
export interface History {
  /** Knows the ids and names in use, and mends each turn that joins the history. */
  repairer: Repairer;
  repairs: Repair[];
  /** By `toolUseId`, the open calls that must never run. */
  flaws: ReadonlyMap<string, ToolFailure>;
  /** The input with which an open call was put up for a decision. */
  shownInputOf(toolUseId: string): Record<string, unknown> | undefined;
  /** The history as it stands now, for the caller to go on from. */
  toKeep(): Message[];
  /** The history as it stands now, for a request. */
  sendable(): Message[];
}

export async function loadHistory<Context>(
  journal: Journal,
  { messages: given = [], toolbox }: Pick<ConversationOptions<Context>, "messages" | "toolbox">,
): Promise<History> {
  const { state } = journal;
  const repairer = new Repairer();
  await journal.load();
  const { repairs, flaws, ...repaired } = repairer.history(journal.isStored ? state.wholeMessages : given);
  const { messages, shownInputs } = takeShownInputs(repaired.messages);
  if (!journal.isStored) journal.record({ type: "messages", messages, at: 0 });

  for (const { toolResult } of state.openTurn?.results.values() ?? []) repairer.result(toolResult);
  for (const id of state.goneIds.calls) repairer.ids.take(id);

  const shownInputOf = (toolUseId: string) =>
    state.openTurn?.asked.get(toolUseId)?.at(-1)?.input ?? shownInputs.get(toolUseId);
  const hasFixedSchema = (name: string) =>
    (toolbox && toolSetBehind(toolbox.runTool))?.find(name)?.hasLiveSchema === false;
  // A log is never rewritten, so what it needs is mended in each request.
  const isDamaged = journal.isStored && repairs.length > 0;
  return {
    repairer,
    repairs,
    flaws,
    shownInputOf,
    toKeep: () =>
      journal.isStored || !state.openTurn
        ? state.messages
        : withShownInputs(state.messages, shownInputOf, hasFixedSchema),
    sendable: () => (isDamaged ? repairMessages(state.messages) : state.messages),
  };
}
