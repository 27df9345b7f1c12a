import type { ContentBlock, ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import { asDocument } from "../support/converse/blocks.js";
import { copyJson, isTooDeep } from "../support/converse/tool-input.js";
import type { JsonSchema } from "../support/json/json-schema.js";
import type { Traits } from "./families/families.js";

/** The form that the final answer must take. */
export interface AnswerFormat {
  schema: JsonSchema;
  /** For constrained decoding, where the schema can be put that way. */
  strictSchema: JsonSchema | undefined;
  /** The tool to answer through, on a model with no `outputConfig`. */
  toolName: string;
}

/** Asks for the format. The tool is never forced: thinking and the newest Claude models refuse that. */
export function askForFormat(
  request: ConverseRequest,
  format: AnswerFormat | undefined,
  traits: Traits,
): ConverseRequest {
  if (!format) return request;
  const { schema, strictSchema, toolName: name } = format;
  if (traits.nativeOutput && strictSchema) {
    const structure = { jsonSchema: { name: "answer", schema: JSON.stringify(strictSchema) } };
    return {
      ...request,
      outputConfig: { ...request.outputConfig, textFormat: { type: "json_schema", structure } },
    };
  }
  const description = "Gives your final answer. Call it once, on its own, when you need no other tool.";
  const tools = [
    ...(request.toolConfig?.tools ?? []),
    { toolSpec: { name, description, inputSchema: { json: asDocument(schema) } } },
  ];
  return {
    ...request,
    system: [
      ...(request.system ?? []),
      { text: `Give your final answer by calling the ${name} tool, not as text.` },
    ],
    toolConfig: { ...request.toolConfig, tools },
  };
}

/** Turns a call of the answer tool into JSON text, so that the loop and the history know one kind of answer. */
export function answerAsText(reply: ContentBlock[], format: AnswerFormat | undefined): ContentBlock[] {
  return reply.map((block) => {
    if (!format || block.toolUse?.name !== format.toolName) return block;
    const { input = null } = block.toolUse;
    return {
      text: typeof input === "string" ? input : isTooDeep(input) ? "" : JSON.stringify(copyJson(input)),
    };
  });
}
