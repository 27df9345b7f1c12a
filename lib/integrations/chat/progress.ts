import type { ConversationEvent } from "../../index.js";
import { dataText, toJsonText } from "../../support/json/json-text.js";
import { isRecord, mapValues, omit, parseJson } from "../../support/values.js";
import { permissionsInside, type Permissions } from "./options.js";
import { showResult } from "./visibility.js";
import { withPublicSource } from "./sources.js";

const MAX_PROGRESS_CHARS = 100_000;

/** A tool may copy, label or wrap its sub-agent's events, so an event is known by its type and these fields. */
const FIELDS: Record<ConversationEvent["type"], string[]> = {
  step_start: ["step"],
  text: ["delta"],
  reasoning: ["delta"],
  output: ["partial"],
  tool_input: ["toolUseId", "name", "delta"],
  tool_call: ["toolUseId", "name", "input"],
  tool_progress: ["toolUseId", "name", "data"],
  tool_result: ["toolUseId", "name", "status", "content"],
  retry: ["attempt", "delayMs", "error"],
  citation: ["text"],
  warning: ["code", "message"],
  compaction: ["tokensBefore", "tokensAfter"],
  steered: ["promptId", "content"],
  repair: ["repairs"],
  step: ["step", "messages", "usage"],
  end: ["result"],
};

const OPTIONAL_FIELDS = ["index", "title", "source", "location", "outcome", "editedInput"];

/** What a browser may see of a tool's progress, or `undefined` for nothing. */
export function showProgress(tool: string, data: unknown, permissions: Permissions): unknown {
  return permissions.sees(tool) ? showData(data, permissionsInside(tool, permissions)) : undefined;
}

function showData(data: unknown, permissions: Permissions): unknown {
  try {
    const type = eventTypeOf(data);
    if (!type) return withEventsShown(copyOf(data), permissions);
    const event = data as Record<string, unknown>;
    const shown = showEvent({ ...event, type } as ConversationEvent, permissions);
    if (!shown) return undefined;
    // A tool can put anything into an event, such as an HTTP client's error with its headers.
    const fields = parseJson(toJsonText(shown)) as object;
    const labels = mapValues(omit(event, ...FIELDS[type], ...OPTIONAL_FIELDS), copyOf);
    return { ...(withEventsShown(labels, permissions) as object), ...fields, type: event.type };
  } catch {
    // It is not all data.
    return undefined;
  }
}

/** A label may also stand before or after the type, as in `sub_text`. */
function eventTypeOf(data: unknown): ConversationEvent["type"] | undefined {
  if (!isRecord(data)) return undefined;
  const words = `_${String(data.type).replace(/[^a-z]/gi, "_")}_`;
  const isEnd = isRecord(data.result) && "messages" in data.result;
  return (Object.keys(FIELDS) as ConversationEvent["type"][]).find(
    (type) =>
      words.includes(`_${type}_`) &&
      FIELDS[type].every((field) => field in data) &&
      (type !== "end" || isEnd),
  );
}

/** The tool may go on changing its own. */
function copyOf(data: unknown): unknown {
  const text = dataText(data, "progress", MAX_PROGRESS_CHARS);
  return typeof text === "string" ? parseJson(text) : undefined;
}

function withEventsShown(json: unknown, permissions: Permissions): unknown {
  if (eventTypeOf(json)) return showData(json, permissions) ?? null;
  const show = (inner: unknown) => withEventsShown(inner, permissions);
  if (Array.isArray(json)) return json.map(show);
  return isRecord(json) ? mapValues(json, show) : json;
}

/** A sub-agent's events hold its history, its reasoning and its own tools' input, so the same rules apply to them. */
function showEvent(event: ConversationEvent, permissions: Permissions): object | undefined {
  const { type } = event;
  switch (type) {
    case "step_start":
      return { type, step: event.step };
    case "text":
    case "reasoning":
      return type === "text" || permissions.seesReasoning ? { type, delta: event.delta } : undefined;
    case "citation": {
      const { text, title, source, location } = event;
      return withPublicSource({ type, text, title, source, location });
    }
    case "tool_call": {
      const { toolUseId, name, input } = event;
      return { type, toolUseId, name, input: permissions.sees(name) ? input : {} };
    }
    case "tool_progress": {
      const { toolUseId, name } = event;
      const data = showProgress(name, event.data, permissions);
      return data === undefined ? undefined : { type, toolUseId, name, data };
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
