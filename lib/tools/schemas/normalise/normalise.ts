import { UniqueNames } from "../../../support/converse/names.js";
import { copyJson } from "../../../support/converse/tool-input.js";
import { mapSubschemas, type JsonSchema } from "../../../support/json/json-schema.js";
import { isRecord, omit } from "../../../support/values.js";
import { asDraft2020 } from "./dialects.js";
import { NAMING_KEYWORDS, referenceIn, References } from "./references.js";

/** An object that is used again is copied up to this many subschemas. Copies of copies would double with each level. */
const MAX_COPIED_SUBSCHEMAS = 200;

/**
 * A schema of any dialect as plain 2020-12, which is all that the rest of `schemas` reads.
 * It shares nothing with the original. Each `$ref` is `#` or `#/$defs/NAME`, unless it points nowhere.
 */
export function normalise(root: JsonSchema): JsonSchema {
  const references = new References(root);
  const names = new UniqueNames(
    (name) => name?.replace(/[^\w.-]/g, "_") || "type",
    (name, number) => `${name}_${number}`,
  );
  const definitions = new Map<unknown, string>();
  const enclosing: JsonSchema[] = [];
  const tooLargeToCopy = new Set<JsonSchema>();
  let rewritten = 0;

  function pointerTo(target: unknown, wantedName?: string): string {
    if (target === root) return "#";
    if (!definitions.has(target)) definitions.set(target, names.take(wantedName));
    return `#/$defs/${definitions.get(target)}`;
  }

  function rewriteOrRefer(given: JsonSchema): JsonSchema {
    // A dereferenced OpenAPI document has objects that contain themselves, and objects that many others share.
    return enclosing.includes(given) || tooLargeToCopy.has(given)
      ? { $ref: pointerTo(given) }
      : rewrite(given);
  }

  function rewrite(given: JsonSchema): JsonSchema {
    if ("~refine" in given)
      throw new TypeError("a TypeBox refinement is no JSON Schema. Check it in the tool.");

    const own: JsonSchema = omit(given, ...NAMING_KEYWORDS);
    const reference = referenceIn(given);
    if (reference !== undefined) {
      const target = references.targetOf(given);
      own.$ref = target === undefined ? reference : pointerTo(target, reference.split(/[/#]/).at(-1));
    }
    const rewrittenBefore = rewritten++;
    enclosing.push(given);
    const schema = mapSubschemas(asDraft2020(own), rewriteOrRefer, copyJson);
    enclosing.pop();
    if (rewritten - rewrittenBefore > MAX_COPIED_SUBSCHEMAS) tooLargeToCopy.add(given);
    return schema;
  }

  const schema = rewrite(root);
  const $defs: [string, unknown][] = [];
  // Rewriting one definition may add others, which this loop then reaches.
  for (const [target, name] of definitions) $defs.push([name, isRecord(target) ? rewrite(target) : target]);
  return $defs.length > 0 ? { ...schema, $defs: Object.fromEntries($defs) } : schema;
}
