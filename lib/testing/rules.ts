// Bedrock's rules for every model, in its own words. They judge the library's repairs, so they share no code with them.
import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import type { LocalRequest } from "./types.js";

/** Yields the message of each rule that the request breaks. */
export type Rule = (request: LocalRequest) => Iterable<string>;

export const PROVIDER = "The model returned the following errors: ";

export const contentOf = (message: Message | undefined) => message?.content ?? [];

export interface PlacedBlock {
  block: ContentBlock;
  /** Its path, as a refusal writes it. */
  at: string;
  /** Of its message. */
  index: number;
  role: Message["role"];
  inResult: boolean;
}

/** Every rule goes through them, and a long run's requests have thousands. */
let listed: { request: LocalRequest; blocks: PlacedBlock[] } | undefined;

/** Every block with its place, the blocks inside results included. */
export function blocksIn(request: LocalRequest): PlacedBlock[] {
  if (listed?.request === request) return listed.blocks;
  const blocks: PlacedBlock[] = [];
  request.messages.forEach((message, index) => {
    const { role } = message;
    contentOf(message).forEach((block, position) => {
      const at = `messages.${index}.content.${position}`;
      blocks.push({ block, at, index, role, inResult: false });
      for (const [inner, part] of ((block.toolResult?.content ?? []) as ContentBlock[]).entries())
        blocks.push({ block: part, at: `${at}.toolResult.content.${inner}`, index, role, inResult: true });
    });
  });
  listed = { request, blocks };
  return blocks;
}

export function cachePointsIn(request: LocalRequest) {
  const blocks = [
    ...(request.toolConfig?.tools ?? []),
    ...(request.system ?? []),
    ...request.messages.flatMap(contentOf),
  ];
  return blocks.flatMap(({ cachePoint }) => cachePoint ?? []);
}

const isObject = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);

const isPromptArn = ({ modelId }: LocalRequest) => modelId.includes(":prompt/");

const hasEmptyKey = (value: unknown): boolean =>
  typeof value === "object" && value !== null && ("" in value || Object.values(value).some(hasEmptyKey));

function* constraint(value: string | undefined, at: string, characters: string) {
  const failed = `1 validation error detected: Value at '${at}' failed to satisfy constraint: Member must`;
  if (!new RegExp(`^${characters}$`).test(value ?? ""))
    yield `${failed} satisfy regular expression pattern: ${characters}`;
  else if (value && value.length > 64) yield `${failed} have length less than or equal to 64`;
}

function* messageShapes(request: LocalRequest) {
  const { messages } = request;
  if (messages.length === 0 && !isPromptArn(request)) {
    yield "A conversation must start with a user message. Try again with a conversation that starts with a user message.";
  }
  for (const [index, message] of messages.entries()) {
    const content = contentOf(message);
    if (!/^(user|assistant|system)$/.test(message.role ?? "")) {
      yield `1 validation error detected: Value at 'messages.${index}.member.role' failed to satisfy constraint: Member must satisfy enum value set: [user, assistant, system]`;
    }
    if (content.length === 0)
      yield `The content field in the Message object at messages.${index} is empty. Add a ContentBlock object to the content field and try again.`;
    else if (content.every(({ text }) => text?.trim() === ""))
      yield `${PROVIDER}messages: text content blocks must contain non-whitespace text`;
    if (content.some((block) => block.document) && !content.some((block) => block.text))
      yield "A text block must be included when using documents.";
  }
}

function* blockShapes(request: LocalRequest) {
  const notAnObject = (at: string) =>
    `The format of the value at ${at} is invalid. Provide a json object for the field and try again.`;
  for (const { block, at, role, inResult } of blocksIn(request)) {
    const { text, toolUse, toolResult } = block;
    const media = block.image ?? block.document ?? block.video;
    if (Object.keys(block).length !== 1) yield `The ContentBlock object at ${at} must set exactly one field.`;
    if (inResult && text?.trim() === "") yield "messages: text content blocks must be non-empty";
    if (text === "")
      yield `The text field in the ContentBlock object at ${at} is blank. Add text to the text field, and try again.`;
    // A server tool's result, which is in the assistant's turn, may hold any JSON.
    if (role === "user" && "json" in block && !isObject(block.json)) yield notAnObject(`${at}.json`);
    if (media && role !== "user" && !inResult)
      yield `The ContentBlock object at ${at} is media, which only a user message can hold.`;
    if (media?.source?.bytes?.length === 0) yield `The bytes at ${at} are empty.`;
    if (block.reasoningContent && role === "user")
      yield "User messages cannot contain reasoning content. Please remove the reasoning content and try again.";
    if (toolUse) {
      if (role !== "assistant")
        yield "User messages cannot contain tool uses. Please remove the tool uses and try again.";
      yield* constraint(toolUse.name, `${at}.member.toolUse.name`, "[a-zA-Z0-9_-]+");
      yield* constraint(toolUse.toolUseId, `${at}.member.toolUse.toolUseId`, "[a-zA-Z0-9_.:-]+");
      if ((toolUse.input ?? null) === null) yield `The value at ${at}.toolUse.input is empty.`;
      else if (!isObject(toolUse.input) || hasEmptyKey(toolUse.input))
        yield notAnObject(`${at}.toolUse.input`);
    }
    if (toolResult?.status === "error" && !toolResult.content?.length)
      yield `The content field at ${at}.toolResult cannot be empty when status value is error.`;
    if ((toolUse ?? toolResult) && !request.toolConfig && !isPromptArn(request))
      yield "The toolConfig field must be defined when using toolUse and toolResult content blocks.";
  }
}

function* pairs({ messages }: LocalRequest) {
  for (let index = 0; index <= messages.length; index++) {
    const [at, message] = [`messages.${index}.content`, messages[index]];
    const callIds = (turn: Message | undefined, byServer: boolean) =>
      contentOf(turn).flatMap(({ toolUse }) =>
        toolUse && (toolUse.type === "server_tool_use") === byServer ? [toolUse.toolUseId] : [],
      );
    const resultIds = contentOf(message).flatMap(({ toolResult }) =>
      toolResult ? [toolResult.toolUseId] : [],
    );
    const asked = callIds(messages[index - 1], false);
    const answered = new Set(message?.role === "user" ? resultIds : []);
    const answerable = new Set(message?.role === "assistant" ? callIds(message, true) : asked);

    const missing = asked.filter((id) => !answered.has(id));
    if (missing.length > 0)
      yield `Expected toolResult blocks at ${at} for the following Ids: ${missing.join(", ")}`;
    if (new Set(resultIds).size < resultIds.length || new Set(asked).size < asked.length) {
      yield `The toolResult blocks at ${at} contain duplicate Ids: ${[...resultIds, ...asked].find((id, position, ids) => ids.indexOf(id) < position)}`;
    }
    if (resultIds.some((id) => !answerable.has(id)))
      yield `The number of toolResult blocks at ${at} exceeds the number of toolUse blocks of previous turn.`;
  }
}

function* documents(request: LocalRequest) {
  const names = blocksIn(request).flatMap(({ block: { document } }) =>
    document ? [document.name ?? ""] : [],
  );
  if (names.length > 5) yield "You can't include more than 5 documents in a request.";
  if (new Set(names).size < names.length)
    yield "Messages can't contain duplicate document names. Rename the document and retry your request.";
  // Reports disagree about `_`, and a recording has one.
  if (names.some((name) => !/^[\w\s()[\]-]{1,200}$/.test(name) || /\s\s/.test(name))) {
    yield "The document file name can only contain alphanumeric characters, whitespace characters, hyphens, parentheses, and square brackets. The name can't contain more than one consecutive whitespace character.";
  }
}

/** How the bytes of each format start, in hex. */
const IMAGE_STARTS = { gif: /^47494638/, jpeg: /^ffd8ff/, png: /^89504e47/, webp: /^52494646.{8}57454250/ };

function* images(request: LocalRequest) {
  for (const { block, at } of blocksIn(request)) {
    if (!block.image) continue;
    const { format = "", source } = block.image;
    if (!Object.hasOwn(IMAGE_STARTS, format))
      yield `1 validation error detected: Value '${format}' at '${at}.member.image.format' failed to satisfy constraint: Member must satisfy enum value set: [gif, jpeg, png, webp]`;
    const start = Buffer.from(source?.bytes?.slice(0, 12) ?? []).toString("hex");
    const actual = Object.entries(IMAGE_STARTS).find(([, pattern]) => pattern.test(start))?.[0];
    // A recording shows that Claude 3.5 took a PNG labelled as a JPEG.
    if (actual && actual !== format && !request.modelId.includes("claude-3"))
      yield `${PROVIDER}${at}.image.source.base64: The image was specified using the image/${format} media type, but the image appears to be a image/${actual} image`;
  }
}

/** The API model states this rule. The wording is ours. */
function* managedPrompt(request: LocalRequest) {
  if (isPromptArn(request) && request.toolConfig)
    yield "The toolConfig field can't be included when the model ID is a prompt from Prompt management.";
}

function* tools({ toolConfig, system = [] }: LocalRequest) {
  const tooShort = (at: string) =>
    `1 validation error detected: Value '' at '${at}' failed to satisfy constraint: Member must have length greater than or equal to 1`;
  if (system.some(({ text }) => text === "")) yield tooShort("system.member.text");
  if (toolConfig && !toolConfig.tools?.length) yield tooShort("toolConfig.tools");
  const names = new Set<string | undefined>();
  for (const [index, { toolSpec }] of (toolConfig?.tools ?? []).entries()) {
    if (!toolSpec) continue;
    const at = `toolConfig.tools.${index}`;
    yield* constraint(toolSpec.name, `${at}.member.toolSpec.name`, "[a-zA-Z0-9_-]+");
    if (toolSpec.description === "") yield tooShort(`${at}.member.toolSpec.description`);
    if (names.has(toolSpec.name)) yield `The tool ${toolSpec.name} is already defined at ${at}.`;
    names.add(toolSpec.name);
    if ((toolSpec.inputSchema?.json as { type?: unknown } | undefined)?.type !== "object") {
      yield `The value at ${at}.toolSpec.inputSchema.json.type must be one of the following: object.`;
    }
  }
}

function* cachePoints(request: LocalRequest) {
  const lifetimes = cachePointsIn(request).map(({ ttl = "5m" }) => ttl);
  if (lifetimes.length > 4)
    yield `A maximum of 4 blocks with cache_control may be provided. Found ${lifetimes.length}.`;
  if (/5m.*1h/.test(lifetimes.join()))
    yield `${PROVIDER}a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.`;
}

export const COMMON_RULES: Rule[] = [
  managedPrompt,
  tools,
  messageShapes,
  blockShapes,
  pairs,
  documents,
  images,
  cachePoints,
];
