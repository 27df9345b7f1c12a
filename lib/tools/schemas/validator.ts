import { isDeepStrictEqual } from "node:util";
import { describeError } from "../../support/errors/describe-error.js";
import { copyJson, hasRoundedInteger, mayBeRounded, TOO_LONG } from "../../support/converse/tool-input.js";
import { typesOf, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord } from "../../support/values.js";
import { compileSchema, type CompiledSchema } from "./compiled-schema.js";
import { checkFanOut, inlinedSize } from "./fan-out.js";
import { KeyAliases } from "./key-aliases.js";
import { normalise } from "./normalise.js";
import { isPlain, surelyFits } from "./plain.js";
import { CheckTooSlow, withinTimeLimit } from "./time-limit.js";
import type { Problem, Schema, StandardSchema, Verdict } from "./types.js";
import { unquote } from "./unquote.js";
import { mapBySchema } from "./walk.js";

type Check = (value: unknown) => Verdict | Promise<Verdict>;

const MAX_LISTED_PROBLEMS = 50;
/** Toolboxes made for each request mostly share their schema objects, which may have been changed meanwhile. */
const compiled = new WeakMap<object, { of: JsonSchema; schema: Promise<CompiledSchema> }>();

/** Either kind of schema behind one face. A JSON Schema is compiled, and Ajv loaded, only once it is needed. */
export class Validator {
  /** As 2020-12, with property names that every model takes. */
  readonly shownSchema: JsonSchema;
  readonly #jsonSchema: JsonSchema;
  readonly #aliases: KeyAliases;
  #check: Promise<Check> | undefined;
  #plainness: boolean | undefined;
  #defaults: boolean | undefined;

  constructor(
    private readonly schema: Schema,
    /** `label` names the schema in errors. */
    private readonly options: { label: string; applyDefaults?: boolean },
  ) {
    try {
      this.#jsonSchema = normalise(toJsonSchema(schema));
      checkFanOut(this.#jsonSchema);
    } catch (cause) {
      throw this.#unusable(cause);
    }
    this.#aliases = new KeyAliases(this.#jsonSchema);
    this.shownSchema = this.#aliases.shown();
  }

  /** Rejects if the schema will not compile, which is the programmer's error. */
  async compile(): Promise<void> {
    if (!this.#isPlain) await this.#compiled();
  }

  /** Leaves `written` as it is: the tool's own keys, conversions and defaults go into a copy. */
  async validate(written: unknown): Promise<Verdict> {
    const verdict = await this.#judge(written).catch((error: unknown): Verdict => {
      if (error instanceof CheckTooSlow) return { problems: [{ path: "", message: error.message }] };
      throw error;
    });
    if (!verdict.problems) return verdict;
    const problems = verdict.problems.map(({ path, message }) => ({
      path: this.#aliases.shownPath(path),
      message,
    }));
    return { problems };
  }

  /** What the model wrote, with the schema's own keys in place of their aliases. Nothing is checked. */
  withOwnKeys(written: unknown): unknown {
    return this.#aliases.restored(written);
  }

  async #judge(written: unknown): Promise<Verdict> {
    const problems: Problem[] = [];
    const onClash = (path: string, key: string) =>
      problems.push({ path, message: `stands for ${JSON.stringify(key)}, so give only one of the two` });
    const value = this.#aliases.restored(copyJson(written), onClash);
    problems.push(...roundedNumbersIn(value, this.#jsonSchema));
    if (problems.length > 0) return { problems };
    if (this.#isPlain && !this.#addsDefaults && surelyFits(value, this.#jsonSchema)) return { value };

    const check = await this.#compiled();
    const verdict = await check(copyJson(value));
    if (!verdict.problems) return verdict;
    const unquoted = this.#aliases.restored(unquote(value, this.#jsonSchema), onClash);
    if (problems.length > 0) return { problems };
    return isDeepStrictEqual(unquoted, value) ? verdict : check(unquoted);
  }

  get #isPlain(): boolean {
    return (this.#plainness ??= !isStandard(this.schema) && isPlain(this.#jsonSchema));
  }

  get #addsDefaults(): boolean {
    return (this.#defaults ??=
      this.options.applyDefaults !== false && JSON.stringify(this.#jsonSchema).includes('"default":'));
  }

  #compiled(): Promise<Check> {
    this.#check ??= this.#compile().catch((cause: unknown) => Promise.reject(this.#unusable(cause)));
    return this.#check;
  }

  async #compile(): Promise<Check> {
    const given = this.schema;
    if (isStandard(given)) return checkStandard(given, this.#jsonSchema);

    let known = compiled.get(given);
    if (!known || !isDeepStrictEqual(known.of, this.#jsonSchema)) {
      known = { of: this.#jsonSchema, schema: compileSchema(this.#jsonSchema) };
      compiled.set(given, known);
    }
    const check = await known.schema;
    return (value) => check(value, this.#addsDefaults);
  }

  #unusable(cause: unknown): TypeError {
    return new TypeError(`${this.options.label} is unusable: ${describeError(cause)}`, { cause });
  }
}

export function listProblems(problems: Problem[]): string {
  const lines = [...new Set(problems.map(({ path, message }) => `${path || "(root)"}: ${message}`))];
  const unlisted = lines.splice(MAX_LISTED_PROBLEMS).length;
  return lines.join("; ") + (unlisted > 0 ? `; and ${unlisted} more` : "");
}

function toJsonSchema(schema: Schema): JsonSchema {
  if (isStandard(schema)) return jsonSchemaOf(schema);
  if (isRecord(schema)) return schema;
  throw new TypeError('it is no schema. For no input, write { type: "object" }.');
}

function roundedNumbersIn(value: unknown, root: JsonSchema): Problem[] {
  if (!hasRoundedInteger(value)) return [];
  const problems: Problem[] = [];
  mapBySchema(value, root, (part, forms, path) => {
    const isQuantity = forms.some((form) => typesOf(form).includes("number"));
    if (mayBeRounded(part, { isQuantity })) problems.push({ path, message: `is ${TOO_LONG}` });
    return part;
  });
  return problems;
}

const MAX_INLINED_SUBSCHEMAS = 5000;

export function isStandard(schema: unknown): schema is StandardSchema {
  return "~standard" in Object(schema);
}

function jsonSchemaOf(schema: StandardSchema): JsonSchema {
  const { vendor, jsonSchema } = schema["~standard"];
  if (!jsonSchema) {
    const advice =
      "Use zod 4 (not zod/mini), valibot's toStandardJsonSchema(), or plain JSON Schema, such as zod-to-json-schema makes from zod 3.";
    throw new TypeError(`this ${vendor} schema cannot give JSON Schema. ${advice}`);
  }
  try {
    const target = "draft-2020-12";
    if (vendor === "zod") {
      // zod copies a type for each use, which models read best, but copies of copies double with each level.
      const shared = jsonSchema.input({ target, libraryOptions: { reused: "ref" } });
      if (!shared.$defs || inlinedSize(shared) > MAX_INLINED_SUBSCHEMAS) return shared;
    }
    return jsonSchema.input({ target });
  } catch (cause) {
    const advice = "Take a JSON type, such as a string, and transform it.";
    throw new TypeError(`${describeError(cause)}. ${advice}`, { cause });
  }
}

function checkStandard(schema: StandardSchema, jsonSchema: JsonSchema) {
  const hasPatterns = JSON.stringify(jsonSchema).includes('"pattern":');
  return async (input: unknown): Promise<Verdict> => {
    const validate = () => schema["~standard"].validate(input);
    const result = await (hasPatterns ? withinTimeLimit(validate) : validate());
    if (!result.issues) return { value: result.value };
    const problems = result.issues.map(({ path = [], message }) => ({
      path: [...path].map((step) => `/${String(typeof step === "object" ? step.key : step)}`).join(""),
      message,
    }));
    return { problems };
  };
}
