import type { ConversationEvent } from "../../index.js";
import { dataText } from "../../messages/json-text.js";
import { subAgentEvents } from "../../messages/sub-agent-events.js";
import { parseJson } from "../../support/values.js";
import type { Permissions } from "./options.js";
import { showResult } from "./shown.js";

const MAX_PROGRESS_CHARS = 100_000;

/** What a browser may see of a shown tool's progress, or `undefined` for nothing. */
export function showProgress(data: unknown, permissions: Permissions): unknown {
  if (subAgentEvents.has(data as object)) return showEvent(data as ConversationEvent, permissions);
  try {
    // A copy, since the tool may go on changing its own.
    const text = dataText(data, "progress", MAX_PROGRESS_CHARS);
    return typeof text === "string" ? parseJson(text) : undefined;
  } catch {
    // It is not all data.
    return undefined;
  }
}

/** A sub-agent's events hold its history, its reasoning and its own tools' input, so the same rules apply to them. */
function showEvent(event: ConversationEvent, permissions: Permissions): object | undefined {
  const { type } = event;
  switch (type) {
    case "text":
    case "citation":
    case "step_start":
      return event;
    case "reasoning":
      return permissions.seesReasoning ? event : undefined;
    case "tool_call":
      return permissions.sees(event.name) ? event : { ...event, input: {} };
    case "tool_progress": {
      const data = permissions.sees(event.name) ? showProgress(event.data, permissions) : undefined;
      return data === undefined ? undefined : { ...event, data };
    }
    case "tool_result":
      return {
        type,
        toolUseId: event.toolUseId,
        name: event.name,
        ...showResult(event.name, event, permissions),
      };
    case "retry":
      return { type };
    case "end":
      return { type, status: event.result.status };
    default:
      return undefined;
  }
}
