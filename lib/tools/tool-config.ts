import type { ToolConfiguration, ToolSpecification } from "@aws-sdk/client-bedrock-runtime";
import { asDocument, isBlank } from "../support/converse/blocks.js";
import type { DeclaredTool } from "./declared-tool.js";
import { STRICT_LIMITS, strictSchema } from "./schemas/strict.js";

/** With no tools it is `undefined`, since Bedrock refuses an empty list. */
export function toolConfigOf<Context>(tools: DeclaredTool<Context>[]): ToolConfiguration | undefined {
  const room = { ...STRICT_LIMITS };
  const specs = tools.map(({ strict, listing: { name, description, inputSchema } }) => {
    const strictForm = strict && room.tools > 0 ? strictSchema(inputSchema) : undefined;
    const isStrict = strictForm && strictForm.optionalProperties <= room.optionalProperties;
    if (isStrict) {
      room.tools--;
      room.optionalProperties -= strictForm.optionalProperties;
    }
    const toolSpec: ToolSpecification = {
      name,
      ...(!isBlank(description) && { description }),
      inputSchema: { json: asDocument(isStrict ? strictForm.schema : inputSchema) },
      // Models without strict mode refuse even `strict: false`.
      ...(isStrict && { strict: true }),
    };
    return { toolSpec };
  });
  return specs.length > 0 ? { tools: specs } : undefined;
}
