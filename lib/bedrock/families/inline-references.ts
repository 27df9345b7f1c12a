import { mapSubschemas, referenced, type JsonSchema } from "../../support/json/json-schema.js";
import { omit } from "../../support/values.js";

/** The copies may come to this many characters, or to this many times the schema's own, whichever is more. */
const ROOM = { chars: 50_000, times: 10 };

/**
 * A schema with a copy in the place of each `$ref`, for a model that follows none. Copies can double with each level,
 * so it takes as many levels as have room. Below those, and where a type contains itself, the schema is open.
 * Input is still validated against the whole schema.
 */
export function inlineReferences(root: JsonSchema): JsonSchema {
  const room = Math.max(ROOM.chars, ROOM.times * JSON.stringify(root).length);
  const whole = inlineLevels(root, Infinity, room);
  if (whole.fits) return whole.schema;

  let levels = 0;
  while (inlineLevels(root, levels + 1, room).fits) levels++;
  return inlineLevels(root, levels, room).schema;
}

function inlineLevels(root: JsonSchema, levels: number, room: number): { schema: JsonSchema; fits: boolean } {
  let copiedChars = 0;

  function inline(schema: JsonSchema, path: JsonSchema[]): JsonSchema {
    const own = mapSubschemas(omit(schema, "$ref", "$defs", "definitions"), (inner) => inline(inner, path));
    const target = referenced(schema, root);
    if (!target || path.includes(target) || path.length > levels || copiedChars > room) return own;
    copiedChars += JSON.stringify(target).length;
    return { ...inline(target, [...path, target]), ...own };
  }

  const schema = inline(root, [root]);
  return { schema, fits: copiedChars <= room };
}
