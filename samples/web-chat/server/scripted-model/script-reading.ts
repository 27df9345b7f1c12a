// What the scripted model reads out of a request.
import type { LocalRequest } from "converse-tools/testing";

export interface Outcome {
  /** The result, unless the call failed or was refused. */
  value?: Record<string, unknown>;
  error?: string;
}

export interface Question {
  text: string;
  hasFile: boolean;
  /** What the library told the model along with this question. */
  notes: string;
  /** By tool name, what has come of the calls made for this question. */
  outcomes: Map<string, Outcome>;
}

export function newestQuestion({ messages }: LocalRequest): Question {
  const question: Question = { text: "", hasFile: false, notes: "", outcomes: new Map() };
  const names = new Map<string | undefined, string | undefined>();
  for (const { role, content = [] } of messages) {
    for (const { toolUse, toolResult } of content) {
      if (toolUse) names.set(toolUse.toolUseId, toolUse.name);
      if (!toolResult) continue;
      const text = toolResult.content?.[0]?.text ?? "";
      const outcome = toolResult.status === "error" ? { error: text } : { value: parse(text) };
      question.outcomes.set(names.get(toolResult.toolUseId) ?? "", outcome);
    }
    // The library's own notes to the model are in square brackets.
    const text = content.findLast(({ text }) => text && !text.startsWith("["))?.text;
    const notes = content.flatMap(({ text }) => (text?.startsWith("[") ? text : [])).join("\n");
    const hasFile = content.some(({ image, document }) => image ?? document);
    if (role === "user" && (text || hasFile)) {
      Object.assign(question, { text: text ?? "", hasFile, notes, outcomes: new Map() });
    }
  }
  return question;
}

/** An external tool's result is whatever the browser sent. */
function parse(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}
