import { isDeepStrictEqual } from "node:util";
import { describeError } from "../../support/errors/describe-error.js";
import { copyJson, hasRoundedInteger, mayBeRounded, TOO_LONG } from "../../support/converse/tool-input.js";
import { typesOf, type JsonSchema } from "../../support/json/json-schema.js";
import { analysisOf, type Analysis } from "./analysis.js";
import { surelyFits } from "./plain.js";
import { CheckTooSlow } from "./time-limit.js";
import type { Problem, Schema, Verdict } from "./types.js";
import { unquote } from "./unquote.js";
import { mapBySchema } from "./walk.js";

const MAX_LISTED_PROBLEMS = 50;

/** Either kind of schema behind one face. A JSON Schema is compiled, and Ajv loaded, only once it is needed. */
export class Validator {
  readonly #analysis: Analysis;

  constructor(
    schema: Schema,
    /** `label` names the schema in errors. */
    private readonly options: { label: string; applyDefaults?: boolean },
  ) {
    try {
      this.#analysis = analysisOf(schema);
    } catch (cause) {
      throw this.#unusable(cause);
    }
  }

  /** As 2020-12, with property names that every model takes. It is a copy, since a hook may change it. */
  get shownSchema(): JsonSchema {
    return copyJson(this.#analysis.shown) as JsonSchema;
  }

  /** The same with one object at its root, if it can have that. Every validator of the schema shares it. */
  get shownAsObject(): JsonSchema | undefined {
    return this.#analysis.shownAsObject;
  }

  /** Rejects if the schema will not compile, which is the programmer's error. */
  async compile(): Promise<void> {
    if (!this.#analysis.isPlain) await this.#compiled();
  }

  /** Leaves `written` as it is: the tool's own keys, conversions and defaults go into a copy. */
  async validate(written: unknown): Promise<Verdict> {
    const verdict = await this.#judge(written).catch((error: unknown): Verdict => {
      if (error instanceof CheckTooSlow) return { problems: [{ path: "", message: error.message }] };
      throw error;
    });
    if (!verdict.problems) return verdict;
    const problems = verdict.problems.map(({ path, message }) => ({
      path: this.#analysis.aliases.shownPath(path),
      message,
    }));
    return { problems };
  }

  /** What the model wrote, with the schema's own keys in place of their aliases. Nothing is checked. */
  withOwnKeys(written: unknown): unknown {
    return this.#analysis.aliases.restored(written);
  }

  async #judge(written: unknown): Promise<Verdict> {
    const { jsonSchema, aliases, isPlain, hasDefaults } = this.#analysis;
    const addsDefaults = hasDefaults && this.options.applyDefaults !== false;
    const problems: Problem[] = [];
    const onClash = (path: string, key: string) =>
      problems.push({ path, message: `stands for ${JSON.stringify(key)}, so give only one of the two` });
    const value = aliases.restored(copyJson(written), onClash);
    problems.push(...roundedNumbersIn(value, jsonSchema));
    if (problems.length > 0) return { problems };
    if (isPlain && !addsDefaults && surelyFits(value, jsonSchema)) return { value };

    const check = await this.#compiled();
    const verdict = await check(copyJson(value), addsDefaults);
    if (!verdict.problems) return verdict;
    const unquoted = aliases.restored(unquote(value, jsonSchema), onClash);
    if (problems.length > 0) return { problems };
    return isDeepStrictEqual(unquoted, value) ? verdict : check(unquoted, addsDefaults);
  }

  #compiled() {
    return this.#analysis.compiled().catch((cause: unknown) => Promise.reject(this.#unusable(cause)));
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
