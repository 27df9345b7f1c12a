import { cachedUntilChanged } from "../../support/json/cached-until-changed.js";
import { allPartsOf, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord } from "../../support/values.js";
import { compileSchema } from "./compiled-schema.js";
import { checkFanOut } from "./fan-out.js";
import { KeyAliases } from "./key-aliases.js";
import { normalise } from "./normalise/normalise.js";
import { withObjectRoot } from "./object-root.js";
import { isPlain } from "./plain.js";
import { checkStandard, isStandard, jsonSchemaOf } from "./standard-schema.js";
import type { Schema, StandardSchema, Verdict } from "./types.js";

type Check = (value: unknown, withDefaults: boolean) => Verdict | Promise<Verdict>;

/** All that follows from a schema alone. Toolboxes that are made for each request mostly share their schemas, and this. */
export class Analysis {
  readonly jsonSchema: JsonSchema;
  readonly aliases: KeyAliases;
  readonly shown: JsonSchema;
  readonly shownAsObject: JsonSchema | undefined;
  readonly hasDefaults: boolean;
  readonly subschemaCount: number;
  #isPlain: boolean | undefined;
  #check: Promise<Check> | undefined;

  constructor(
    given: JsonSchema,
    private readonly standard?: StandardSchema,
  ) {
    this.jsonSchema = normalise(given);
    checkFanOut(this.jsonSchema);
    this.aliases = new KeyAliases(this.jsonSchema);
    this.shown = this.aliases.shown();
    this.shownAsObject = withObjectRoot(this.shown);
    const parts = allPartsOf(this.jsonSchema);
    this.hasDefaults = parts.some((part) => "default" in part);
    this.subschemaCount = parts.length;
  }

  get isPlain(): boolean {
    return (this.#isPlain ??= !this.standard && isPlain(this.jsonSchema));
  }

  compiled(): Promise<Check> {
    const { standard, jsonSchema } = this;
    this.#check ??= standard
      ? Promise.resolve(checkStandard(standard, jsonSchema))
      : compileSchema(jsonSchema);
    return this.#check;
  }
}

const ofJsonSchema = /* @__PURE__ */ cachedUntilChanged(
  (schema: JsonSchema) => new Analysis(schema),
  // Each schema of an API may carry the `components` of them all, and use only a few.
  ({ subschemaCount }) => 100 + 10 * subschemaCount,
);
const ofZodSchemas = new WeakMap<StandardSchema, Analysis>();

/** It throws for a schema that is unusable. */
export function analysisOf(schema: Schema): Analysis {
  if (isStandard(schema)) return ofZodSchemas.get(schema) ?? ofStandardSchema(schema);
  if (isRecord(schema)) return ofJsonSchema(schema);
  throw new TypeError('it is no schema. For no input, write { type: "object" }.');
}

function ofStandardSchema(schema: StandardSchema): Analysis {
  const analysis = new Analysis(jsonSchemaOf(schema), schema);
  // A zod schema never changes, but a function may give its default. Of other vendors' nothing is known.
  if (schema["~standard"].vendor === "zod" && !analysis.hasDefaults) ofZodSchemas.set(schema, analysis);
  return analysis;
}
