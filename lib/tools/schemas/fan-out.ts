import {
  allPartsOf,
  referenced,
  schemasIn,
  subschemasOf,
  type JsonSchema,
} from "../../support/json/json-schema.js";
import { omit } from "../../support/values.js";
import { alternativesOf } from "./walk.js";

/** Far above any union that is written on purpose, and still checked in milliseconds. */
const MAX_CHECKS_OF_ONE_VALUE = 100_000;

/**
 * A validator follows every way to a definition, so definitions that each combine the next one twice double its work
 * with each level, even for `{}`. This throws for such a normalised schema, since no input could be checked.
 */
export function checkFanOut(root: JsonSchema): void {
  if (!root.$defs) return;
  const checksFor = wayCounter((schema) =>
    [referenced(schema, root), schema.allOf, schema.not, schema.if, ...alternativesOf(schema)].flat(),
  );
  if (allPartsOf(root).some((schema) => checksFor(schema) > MAX_CHECKS_OF_ONE_VALUE)) {
    throw new TypeError(
      `its references would check one value more than ${MAX_CHECKS_OF_ONE_VALUE} times. ` +
        "Refer to each definition less often in allOf, anyOf and oneOf.",
    );
  }
}

/** How many subschemas there would be with a copy in the place of each reference. */
export function inlinedSize(root: JsonSchema): number {
  return wayCounter((schema) => [referenced(schema, root), ...subschemasOf(omit(schema, "$defs"))])(root);
}

/** Counts the ways that lead on from a schema by `next`, without taking each of them. */
function wayCounter(next: (schema: JsonSchema) => unknown[]): (schema: JsonSchema) => number {
  const counts = new Map<JsonSchema, number>();
  return function count(schema: JsonSchema): number {
    const known = counts.get(schema);
    if (known !== undefined) return known;
    // What a way back to this schema counts for.
    counts.set(schema, 1);
    const total = schemasIn(next(schema)).reduce((sum, other) => sum + count(other), 1);
    counts.set(schema, total);
    return total;
  };
}
