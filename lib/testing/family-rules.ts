import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksIn, cachePointsIn, contentOf, PROVIDER, type PlacedBlock, type Rule } from "./rules.js";
import type { LocalRequest } from "./types.js";

export const NO_CACHING = "You invoked an unsupported model or your request did not allow prompt caching.";

const noField = (field: string, name = field) =>
  `This model doesn't support the ${field} field. Remove ${name} and try again.`;
const specsIn = ({ toolConfig }: LocalRequest) =>
  (toolConfig?.tools ?? []).flatMap(({ toolSpec }, index) => (toolSpec ? [{ ...toolSpec, index }] : []));
const forcesTool = ({ toolConfig }: LocalRequest) =>
  toolConfig?.toolChoice?.any ?? toolConfig?.toolChoice?.tool;
const thinkingOf = (request: LocalRequest) =>
  (request.additionalModelRequestFields as { thinking?: { type?: string } } | undefined)?.thinking?.type;

const when =
  (isBroken: (request: LocalRequest) => unknown, message: string): Rule =>
  (request) =>
    isBroken(request) ? [message] : [];
const whenBlock = (isBroken: (placed: PlacedBlock) => unknown, message: string) =>
  when((request) => blocksIn(request).some(isBroken), message);

function* claudeTurns(request: LocalRequest) {
  for (const [index, message] of request.messages.entries()) {
    const content = message.role === "user" ? contentOf(message) : [];
    const late = content.find(
      (block, position) => block.toolResult && position > 0 && !content[position - 1]?.toolResult,
    );
    if (late)
      yield `${PROVIDER}messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${late.toolResult?.toolUseId}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`;
  }
  for (const { block, at, inResult } of blocksIn(request)) {
    const { toolResult, reasoningContent, image, document } = block;
    const base64Length = Math.ceil((image?.source?.bytes?.length ?? 0) / 3) * 4;
    if (toolResult?.status === "error" && toolResult.content?.some((part) => part.image))
      yield `${PROVIDER}${at}.tool_result: all content must be type \`text\` if \`is_error\` is true`;
    if (reasoningContent?.reasoningText && !reasoningContent.reasoningText.signature)
      yield `${PROVIDER}${at}.thinking.signature: Field required`;
    if (base64Length > 5_242_880)
      yield `${PROVIDER}${at}.image.source.base64: image exceeds 5 MB maximum: ${base64Length} bytes > 5242880 bytes`;
    if (block.video)
      yield "This model doesn't support the video content block that you provided. Update the content block and try again.";
    // An S3 document inside a result is accepted, and the model sees nothing of it.
    if (image?.source?.s3Location ?? (!inResult && document?.source?.s3Location)) yield noField("s3Uri");
    if (document?.citations?.enabled && inResult)
      yield "Citations are not supported in tool result documents.";
    if (document?.citations?.enabled && request.outputConfig?.textFormat)
      yield `${PROVIDER}Citations cannot be enabled when output format is set.`;
  }
}

function* claudeFileCount(request: LocalRequest) {
  const blocks = blocksIn(request).map(({ block }) => block);
  const images = blocks.filter((block) => block.image).length;
  const documents = blocks.filter((block) => block.document).length;
  if (images + documents > 20)
    yield `${PROVIDER}too many images and documents: ${images} + ${documents} > 20`;
}

function hasTextAfterCall(message: Message): boolean {
  const content = contentOf(message);
  const firstCall = content.findIndex(({ toolUse }) => toolUse && toolUse.type !== "server_tool_use");
  return firstCall >= 0 && content.slice(firstCall).some(({ text }) => text);
}

function* claudeThinking(request: LocalRequest) {
  const { messages } = request;
  if (thinkingOf(request) !== "enabled") return;
  if (forcesTool(request)) yield `${PROVIDER}Thinking may not be enabled when tool_choice forces tool use.`;
  if (!contentOf(messages.at(-1)).some((block) => block.toolResult)) return;
  // A turn runs from the user's last words through all the calls that follow, and thinks at least once.
  const start = messages.findLastIndex(
    (message) => message.role === "user" && !contentOf(message).some((block) => block.toolResult),
  );
  if (!messages.slice(start + 1).some((message) => contentOf(message)[0]?.reasoningContent)) {
    yield `${PROVIDER}messages.${start + 1}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`tool_use\`. When \`thinking\` is enabled, a final \`assistant\` message must start with a thinking block.`;
  }
}

function propertyKeysIn(schema: unknown): string[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { properties, $defs, items, allOf, anyOf, oneOf } = schema as Record<string, Record<string, unknown>>;
  const inner = [
    items,
    ...[properties, $defs, allOf, anyOf, oneOf].flatMap((group) => Object.values(group ?? {})),
  ];
  return [...Object.keys(properties ?? {}), ...inner.flatMap(propertyKeysIn)];
}

function* claudeSchemas(request: LocalRequest) {
  const specs = specsIn(request);
  if (specs.filter(({ strict }) => strict).length > 20)
    yield `${PROVIDER}Too many strict tools: at most 20 are allowed.`;
  for (const { index, strict, inputSchema } of specs) {
    const at = `${PROVIDER}tools.${index}.custom`;
    if (Object.keys(inputSchema?.json ?? {}).some((keyword) => /^(one|all|any)Of$/.test(keyword))) {
      yield `${at}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`;
    }
    if (propertyKeysIn(inputSchema?.json).some((key) => !/^[a-zA-Z0-9_.-]{1,64}$/.test(key))) {
      yield `${at}.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'`;
    }
    const keyword =
      strict &&
      /"(m(?:in|ax)imum|exclusiveM(?:in|ax)imum|multipleOf|maxItems)":-?\d|"(minItems)":(?![01]\D)\d|"(oneOf)":\[/.exec(
        JSON.stringify(inputSchema),
      );
    if (keyword) yield `${at}: property '${keyword.slice(1).join("")}' is not supported`;
  }
}

function* novaTools({ toolConfig }: LocalRequest) {
  for (const [index, { cachePoint, toolSpec }] of (toolConfig?.tools ?? []).entries()) {
    const extra = (path: string, key: string) =>
      `Malformed input request: #/toolConfig/tools/${index}${path}: extraneous key [${key}] is not permitted, please reformat your input and try again.`;
    if (cachePoint) yield extra("", "cachePoint");
    const definitions = ["definitions", "$defs"].find((key) => key in Object(toolSpec?.inputSchema?.json));
    if (definitions) yield PROVIDER + extra("/toolSpec/inputSchema/json", definitions);
  }
}

function* resultsAlone({ messages }: LocalRequest) {
  for (const [index, message] of messages.entries()) {
    const results = contentOf(message).filter((block) => block.toolResult).length;
    if (message.role === "user" && results > 0 && results < contentOf(message).length) {
      yield `messages.${index}.content: Conversation blocks and tool result blocks cannot be provided in the same turn.`;
    }
  }
}

function* shortIds(request: LocalRequest) {
  for (const { block } of blocksIn(request)) {
    const id = block.toolUse?.toolUseId;
    if (id && !/^([a-zA-Z0-9]{9}|tooluse_.*)$/.test(id))
      yield `${PROVIDER}Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
  }
}

/** Each rule, with the model ids that it is known to hold for. */
export const FAMILY_RULES: [modelIds: RegExp, rule: Rule][] = [
  [/claude/, claudeTurns],
  [/claude/, claudeFileCount],
  [/claude/, claudeThinking],
  [/claude/, claudeSchemas],
  [
    /claude-[a-z]+-(4-[6-9]|[5-9])/,
    when(
      ({ messages }) => messages.at(-1)?.role === "assistant" || messages.some(hasTextAfterCall),
      `${PROVIDER}This model does not support assistant message prefill. The conversation must end with a user message.`,
    ),
  ],
  [
    /claude-(opus-5-5|sonnet-5-5|fable-5)/,
    when(forcesTool, `${PROVIDER}tool_choice: type "tool" and "any" are not supported for this model.`),
  ],
  [
    /claude-(3|opus-4-[178]|fable)/,
    when(
      (request) => specsIn(request).some((spec) => "strict" in spec),
      `${PROVIDER}tools.0.custom.strict: Extra inputs are not permitted`,
    ),
  ],
  [
    /claude-opus-5/,
    when(
      ({ inferenceConfig }) => inferenceConfig?.temperature !== undefined,
      `${PROVIDER}\`temperature\` is deprecated for this model.`,
    ),
  ],
  [/amazon\.nova/, novaTools],
  [
    /amazon\.nova/,
    whenBlock(
      ({ block, inResult }) =>
        inResult &&
        (block.video ??
          (block.document?.source?.s3Location || /pdf|docx/.test(block.document?.format ?? ""))),
      `${PROVIDER}Malformed input request: #/messages/2/content/0: extraneous key [toolResult] is not permitted, please reformat your input and try again.`,
    ),
  ],
  [
    /llama|mistral\.(?!mistral-large-3)|writer\.|cohere\.|deepseek\.|amazon\.titan/,
    when(
      ({ messages }) => messages[0]?.role === "assistant",
      "A conversation must start with a user message. Try again with a conversation that starts with a user message.",
    ),
  ],
  [/llama|mistral\.(?!mistral-large-3)|writer\./, resultsAlone],
  [
    /llama|mistral\.|writer\.|deepseek\.r1/,
    when(
      ({ operation, toolConfig }) => operation === "converse-stream" && toolConfig,
      "This model doesn't support tool use in streaming mode.",
    ),
  ],
  [
    /llama|mistral\.|writer\.|cohere\./,
    when(({ toolConfig }) => toolConfig?.toolChoice?.tool, noField("toolConfig.toolChoice.tool")),
  ],
  [
    /llama|writer\.|cohere\./,
    when(({ toolConfig }) => toolConfig?.toolChoice?.any, noField("toolConfig.toolChoice.any")),
  ],
  [/mistral\./, shortIds],
  [/writer\./, whenBlock(({ block }) => block.toolResult?.status, noField("status"))],
  [
    /mistral\.|qwen\.|moonshot|openai\./,
    whenBlock(
      ({ block, inResult }) => inResult && block.image,
      "This model doesn't support the image field for user messages. Remove image and try again.",
    ),
  ],
  [
    /deepseek\.r1|claude-3-haiku/,
    whenBlock(
      ({ block }) => block.reasoningContent,
      "User messages cannot contain reasoning content. Please remove the reasoning content and try again.",
    ),
  ],
  [
    /gpt-oss|qwen\.|minimax\.|moonshot/,
    whenBlock(
      ({ block }) => block.reasoningContent?.reasoningText?.signature,
      noField("reasoningContent.reasoningText.signature"),
    ),
  ],
  [
    /llama|mistral\.|writer\.|cohere\.|deepseek\.|qwen\.|gpt-oss|moonshot|zai\.|amazon\.titan/,
    when((request) => cachePointsIn(request).length > 0, NO_CACHING),
  ],
];
