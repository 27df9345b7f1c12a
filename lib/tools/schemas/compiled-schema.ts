import type { Ajv2020, ErrorObject, Options, ValidateFunction } from "ajv/dist/2020.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { mapReferences, mapSubschemas, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord } from "../../support/values.js";
import { applyDefaults } from "./defaults.js";
import { KEYWORDS } from "./keywords.js";
import { toRegExp } from "./patterns.js";
import { CheckTooSlow, withinTimeLimit } from "./time-limit.js";
import type { Problem, Verdict } from "./types.js";
import { formsOf } from "./walk.js";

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

/** Any pattern, and any format but those that are checked in one pass. */
const MAY_BACKTRACK =
  /"(pattern|patternProperties)":|"format":"(?!(date|time|date-time|uuid|int32|int64|float|double)")/;

/** Finding every error of a recursive union takes time exponential in the input's depth. */
const MAX_DEPTH_FOR_ALL_ERRORS = 8;

type NewAjv = (options: Options) => Ajv2020;

export async function compileSchema(schema: JsonSchema): Promise<CompiledSchema> {
  const { Ajv2020, fullFormats } = await import("./ajv.js");
  return new CompiledSchema(
    schema,
    (options) => new Ajv2020({ ...OPTIONS, formats: fullFormats, ...options }),
  );
}

/** A normalised JSON Schema, compiled. */
export class CompiledSchema {
  readonly #ajv: Ajv2020;
  readonly #validate: ValidateFunction;
  readonly #parts = new Map<unknown, ValidateFunction>();
  readonly #hasReferences: boolean;
  readonly #hasDefaults: boolean;
  readonly #mayBeSlow: boolean;
  #findAll: ValidateFunction | undefined;

  constructor(
    private readonly schema: JsonSchema,
    private readonly newAjv: NewAjv,
  ) {
    const text = JSON.stringify(schema);
    this.#hasReferences = text.includes('"$ref":');
    this.#hasDefaults = text.includes('"default":');
    this.#mayBeSlow = this.#hasReferences || MAY_BACKTRACK.test(text);
    this.#ajv = withSchema(newAjv({ allErrors: false }), schema);
    this.#validate = this.#ajv.compile({ $ref: ROOT });
    this.#parts.set(schema, this.#validate);
  }

  /** Judges the value as it was written. Only then does it get its defaults, in place. */
  check(value: unknown, withDefaults: boolean): Verdict {
    if (!this.#passes(this.#validate, value)) return { problems: this.#problemsIn(value) };
    if (withDefaults && this.#hasDefaults) applyDefaults(value, this.schema, this.#matches);
    return { value };
  }

  #passes(validate: ValidateFunction, value: unknown): boolean {
    return this.#mayBeSlow ? withinTimeLimit(() => validate(value)) : validate(value);
  }

  readonly #matches = (part: unknown, value: unknown): boolean => {
    if (!isRecord(part)) return part === true;
    let validate = this.#parts.get(part);
    if (!validate) {
      validate = this.#ajv.compile(mapReferences(part, (reference) => ROOT + reference));
      this.#parts.set(part, validate);
    }
    return this.#passes(validate, value);
  };

  #problemsIn(value: unknown): Problem[] {
    const first = problemsOf(this.#validate);
    if (this.#hasReferences && isTooDeep(value, MAX_DEPTH_FOR_ALL_ERRORS)) return first;
    this.#findAll ??= withSchema(this.newAjv({ allErrors: true }), this.schema).compile({ $ref: ROOT });
    try {
      return this.#passes(this.#findAll, value) ? first : problemsOf(this.#findAll);
    } catch (error) {
      if (error instanceof CheckTooSlow) return first;
      throw error;
    }
  }
}

/** An instance for each schema lets a dropped toolbox be collected. */
function withSchema(ajv: Ajv2020, schema: JsonSchema): Ajv2020 {
  for (const keyword of KEYWORDS) ajv.removeKeyword(keyword.keyword as string).addKeyword(keyword);
  return ajv.addSchema(lengthFirst(schema, schema), ROOT);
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
