import { isRecord, parseJson } from "../values.js";

/**
 * The call that a gateway's input `{ name, input }` stands for. Input with any other key stands for none, since those
 * may be the inner tool's own, and it would run without them.
 */
export function innerCallIn(outer: unknown): { name: string; input: Record<string, unknown> } | undefined {
  if (!isRecord(outer)) return undefined;
  const { name, input: given = {}, ...rest } = outer;
  // Models often write an object that has no schema as JSON text.
  const input = typeof given === "string" ? parseJson(given) : given;
  return typeof name === "string" && isRecord(input) && Object.keys(rest).length === 0
    ? { name, input }
    : undefined;
}
