import type { ContentBlock, Tool } from "@aws-sdk/client-bedrock-runtime";
import type { AnswerFormat } from "../../bedrock/answer-format.js";
import { textOf } from "../../support/converse/blocks.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { describeError } from "../../support/errors/describe-error.js";
import { mapReferences, type JsonSchema } from "../../support/json/json-schema.js";
import { isRecord, parseJson } from "../../support/values.js";
import { withObjectRoot } from "../../tools/schemas/object-root.js";
import { strictSchema } from "../../tools/schemas/strict.js";
import type { Schema, Verdict } from "../../tools/schemas/types.js";
import { Validator } from "../../tools/schemas/validator.js";
import type { ConversationOptions } from "../options.js";
import { PartialAnswer } from "./partial-answer.js";

const MAX_CORRECTIONS = 2;

/** A run's `output` option: what the model is asked for, and how its answer is read. */
export class OutputSchema {
  readonly format: AnswerFormat;
  readonly validator: Validator;
  readonly #isWrapped: boolean;
  #corrections = 0;

  constructor(output: Schema, tools: Tool[] = []) {
    const validator = new Validator(output, { label: "The output schema" });
    this.validator = validator;
    const asObject = withObjectRoot(validator.shownSchema);
    const schema = asObject ?? wrapped(validator.shownSchema);
    let toolName = "final_answer";
    while (tools.some(({ toolSpec }) => toolSpec?.name === toolName)) toolName += "_";
    this.#isWrapped = !asObject;
    this.format = { schema, strictSchema: strictSchema(schema)?.schema, toolName };
  }

  /** Whether this run may ask for one more. */
  takeCorrection(): boolean {
    return this.#corrections++ < MAX_CORRECTIONS;
  }

  /** A function that takes an answer's text piece by piece, and gives the answer so far whenever there is more of it. */
  partialReader(): (delta: string) => unknown {
    const answer = new PartialAnswer(this.#isWrapped);
    return (delta) => {
      const json = answer.add(delta);
      return this.validator.withOwnKeys(this.#isWrapped && isRecord(json) ? json.result : json);
    };
  }

  async read(content: ContentBlock[]): Promise<Verdict> {
    const json = findJson(content);
    const unusable = (message: string) => ({ problems: [{ path: "", message }] });
    if (json === undefined || isTooDeep(json)) return unusable("must be JSON");
    return this.validator.validate(
      this.#isWrapped && isRecord(json) && "result" in json ? json.result : json,
    );
  }
}

/** Bedrock takes only an object at the root, so a list or a string is asked for as `{ result }`. */
function wrapped({ $defs, ...schema }: JsonSchema): JsonSchema {
  const repoint = (reference: string) => (reference === "#" ? "#/properties/result" : reference);
  const wrapper = {
    type: "object",
    properties: { result: schema },
    required: ["result"],
    ...(!!$defs && { $defs }),
  };
  return mapReferences(wrapper, repoint);
}

/** Models put remarks, thinking tags and code fences around an answer. */
function findJson(content: ContentBlock[]): unknown {
  const text = textOf(content);
  const spoken = text.split("</thinking>").at(-1) ?? "";
  const fenced = spoken.split(/```(?:json)?/).at(-2);
  const blocks = content.map((block) => block.text).reverse();
  for (const candidate of [text, ...blocks, spoken, fenced]) {
    const json = parseJson(candidate ?? "");
    if (json !== undefined) return json;
  }
  return undefined;
}

export async function outputSchemaOf({ output, toolbox, toolConfig }: ConversationOptions) {
  if (!output) return undefined;
  try {
    const schema = new OutputSchema(output, [
      ...(toolbox?.toolConfig?.tools ?? []),
      ...(toolConfig?.tools ?? []),
    ]);
    await schema.validator.compile();
    return schema;
  } catch (error) {
    throw invalidRequest(describeError(error), error);
  }
}
