import { isTooDeep } from "../../support/converse/tool-input.js";
import { typesOf, type JsonSchema } from "../../support/json/json-schema.js";
import { parseJson } from "../../support/values.js";
import { mapBySchema } from "./walk.js";

/**
 * Models often quote a number, a boolean, an array or an object. This is a copy of `value` with those parsed,
 * wherever the schema takes no string and parsing loses nothing.
 */
export function unquote(value: unknown, root: JsonSchema): unknown {
  return mapBySchema(value, root, (part, forms) => {
    if (typeof part !== "string") return part;
    const wanted = forms.flatMap(typesWantedBy);
    return wanted.includes("string") ? part : parseExactly(part, wanted);
  });
}

function typesWantedBy(form: JsonSchema): unknown[] {
  if (Object.keys(form).length === 0) return ["string"];
  if (form.type) return typesOf(form);
  if (Array.isArray(form.enum)) return form.enum.map(typeOf);
  return "const" in form ? [typeOf(form.const)] : [];
}

function typeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

function parseExactly(text: string, wanted: unknown[]): unknown {
  const parsed = parseJson(text);
  const isWanted =
    wanted.includes(typeOf(parsed)) || (Number.isInteger(parsed) && wanted.includes("integer"));
  if (!isWanted || parsed === null || isTooDeep(parsed)) return text;
  // The model was asked to quote a long number, and may write it in any notation.
  const isLong = typeof parsed === "number" && Math.abs(parsed) > Number.MAX_SAFE_INTEGER;
  const isExact =
    typeof parsed === "object" || isLong ? keepsEverything(text, parsed) : JSON.stringify(parsed) === text;
  return isExact ? parsed : text;
}

/** Parsing drops a repeated key, and rounds a long or tiny number. */
function keepsEverything(text: string, parsed: unknown): boolean {
  const skeleton = (json: string) => json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, "");
  const digits = (number: string) =>
    number
      .replace(/e.*|\D/gi, "")
      .replace(/^0+/, "")
      .replace(/(?<!0)0+$/, "");
  const numbers = skeleton(text).match(/\d[\d.e+-]*/gi) ?? [];
  const keyCount = (json: string) => skeleton(json).split(":").length;
  return (
    numbers.every((number) => digits(number) === digits(String(Number(number)))) &&
    keyCount(text) === keyCount(JSON.stringify(parsed))
  );
}
