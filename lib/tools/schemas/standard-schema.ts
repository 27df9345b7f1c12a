import { describeError } from "../../support/errors/describe-error.js";
import type { JsonSchema } from "../../support/json/json-schema.js";
import { inlinedSize } from "./fan-out.js";
import { withinTimeLimit } from "./time-limit.js";
import type { StandardSchema, Verdict } from "./types.js";

const MAX_INLINED_SUBSCHEMAS = 5000;

export function isStandard(schema: unknown): schema is StandardSchema {
  return "~standard" in Object(schema);
}

export function jsonSchemaOf(schema: StandardSchema): JsonSchema {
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

export function checkStandard(schema: StandardSchema, jsonSchema: JsonSchema) {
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
