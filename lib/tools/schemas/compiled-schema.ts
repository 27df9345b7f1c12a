import type { ErrorObject, Options, ValidateFunction } from "ajv/dist/2020.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { mapReferences, mapSubschemas, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord } from "../../support/values.js";
import { applyDefaults } from "./defaults.js";
import { toRegExp } from "./normalise/patterns.js";
import { CheckTooSlow, withinTimeLimit } from "./time-limit.js";
import type { Problem, Verdict } from "./types.js";
import { formsOf } from "./walk.js";
import type { FuncKeywordDefinition } from "ajv";

const OPTIONS: Options = {
  ownProperties: true,
  // Real schemas have keywords and formats of their own.
  strict: false,
  strictNumbers: true,
  logger: false,
  // Compiling the meta-schema and optimising are most of Ajv's start-up. Each keyword still checks its own value.
  meta: false,
  validateSchema: false,
  // Ajv's test of what it may inline doubles its work with each nested list, and it compiles a copy for each use.
  inlineRefs: false,
  code: { optimize: false, regExp: Object.assign(toRegExp, { code: "toRegExp" }) },
};

const ROOT = "root";

/** Any reference or pattern, and any format but those that are checked in one pass. */
const MAY_BE_SLOW =
  /"(\$ref|pattern|patternProperties)":|"format":"(?!(date|time|date-time|uuid|int32|int64|float|double)")/;

/** Finding every error of a recursive union takes time exponential in the input's depth. */
const MAX_DEPTH_FOR_ALL_ERRORS = 8;

/** Judges the value as it was written. Only then does it get its defaults, in place. */
type CompiledSchema = (value: unknown, withDefaults: boolean) => Verdict;

/** For a normalised JSON Schema. */
export async function compileSchema(schema: JsonSchema): Promise<CompiledSchema> {
  const { Ajv2020, fullFormats } = await import("./ajv.js");
  const hasReferences = JSON.stringify(schema).includes('"$ref":');
  const ajv = newAjv({ allErrors: false });
  const findFirst = ajv.compile({ $ref: ROOT });
  const parts = new Map([[schema, limitedIfSlow(findFirst, schema)]]);
  let findAll: ValidateFunction | undefined;

  /** An instance for each schema lets a dropped toolbox be collected. */
  function newAjv(options: Options) {
    const instance = new Ajv2020({ ...OPTIONS, formats: fullFormats, ...options });
    for (const keyword of KEYWORDS) instance.removeKeyword(keyword.keyword as string).addKeyword(keyword);
    return instance.addSchema(lengthFirst(schema, schema), ROOT);
  }

  function matches(part: unknown, value: unknown): boolean {
    if (!isRecord(part)) return part === true;
    let passes = parts.get(part);
    if (!passes) {
      passes = limitedIfSlow(ajv.compile(mapReferences(part, (reference) => ROOT + reference)), part);
      parts.set(part, passes);
    }
    return passes(value);
  }

  function problemsIn(value: unknown): Problem[] {
    const first = problemsOf(findFirst);
    if (hasReferences && isTooDeep(value, MAX_DEPTH_FOR_ALL_ERRORS)) return first;
    findAll ??= newAjv({ allErrors: true }).compile({ $ref: ROOT });
    try {
      return limitedIfSlow(findAll, schema)(value) ? first : problemsOf(findAll);
    } catch (error) {
      if (error instanceof CheckTooSlow) return first;
      throw error;
    }
  }

  return (value, withDefaults) => {
    if (!matches(schema, value)) return { problems: problemsIn(value) };
    if (withDefaults) applyDefaults(value, schema, matches);
    return { value };
  };
}

function limitedIfSlow(validate: ValidateFunction, schema: JsonSchema): (value: unknown) => boolean {
  return MAY_BE_SLOW.test(JSON.stringify(schema))
    ? (value) => withinTimeLimit(() => validate(value))
    : validate;
}

/** Text that is too long is refused for that alone, and meets no pattern that it could keep busy. */
function lengthFirst(given: JsonSchema, root: JsonSchema): JsonSchema {
  const schema = mapSubschemas(given, (subschema) => lengthFirst(subschema, root));
  const lengths = formsOf([given], root).flatMap(({ maxLength }) =>
    typeof maxLength === "number" ? [maxLength] : [],
  );
  if (lengths.length === 0) return schema;
  const { $defs, ...rules } = schema;
  const limit = { maxLength: Math.min(...lengths) };
  return { $defs, if: limit, then: rules, else: limit };
}

function problemsOf({ errors }: ValidateFunction): Problem[] {
  // An `if` error only repeats that the errors before it occurred.
  return (errors ?? []).filter(({ keyword }) => keyword !== "if").map(toProblem);
}

function toProblem({ instancePath: path, message = "is invalid", params }: ErrorObject): Problem {
  const details = params as Record<string, string | undefined>;
  const extra = details.additionalProperty ?? details.unevaluatedProperty;
  if (extra !== undefined) return { path: `${path}/${extra}`, message: "is not allowed" };
  const missing = details.missingProperty;
  if (missing !== undefined) return { path: `${path}/${missing}`, message: "is required" };
  const allowed = details.allowedValues ?? details.allowedValue;
  return { path, message: allowed === undefined ? message : `${message}: ${JSON.stringify(allowed)}` };
}

// Keywords that take the place of Ajv's own.

/** Ajv's finds that 19.99 is no multiple of 0.01, and its tolerance lets wrong integers through. */
const multipleOf: FuncKeywordDefinition = {
  keyword: "multipleOf",
  type: "number",
  schemaType: "number",
  errors: false,
  error: { message: ({ schema }) => `must be a multiple of ${String(schema)}` },
  validate(unit: number, value: number) {
    if (Number.isInteger(unit)) return value % unit === 0;
    const units = value / unit;
    return Math.abs(units - Math.round(units)) <= Math.abs(units) * 4 * Number.EPSILON;
  },
};

/** Ajv's compares each pair of items, unless they are all scalars. */
const uniqueItems: FuncKeywordDefinition = {
  keyword: "uniqueItems",
  type: "array",
  schemaType: "boolean",
  errors: false,
  error: { message: "must NOT have duplicate items" },
  validate: (isWanted: boolean, items: unknown[]) =>
    !isWanted || new Set(items.map(canonicalJson)).size === items.length,
};

const KEYWORDS = [multipleOf, uniqueItems];

function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}
