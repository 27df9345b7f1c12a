import { types } from "node:util";
import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { fromBase64, isRecord } from "../../support/values.js";
import { invalidRequest, type ConversationError } from "../../support/errors/conversation-error.js";

const ROLES: unknown[] = ["user", "assistant", "system"];
const OBJECT_MEMBER =
  /^(image|document|video|audio|toolUse|toolResult|guardContent|cachePoint|reasoningContent|citationsContent|searchResult|toolAddition|toolRemoval|\$unknown)$/;
const PATHS_TO_BYTES = [
  ...["image", "document", "video", "audio"].map((kind) => [kind, "source", "bytes"]),
  ["guardContent", "image", "source", "bytes"],
  ["reasoningContent", "redactedContent"],
];

/** Takes a history as callers really keep it. What has no single meaning in Converse's terms is refused. */
export function readMessages(messages: unknown): Message[] {
  if (!Array.isArray(messages)) throw refusal("messages", "is no array");
  return Array.from(messages, (message: unknown, index) => {
    const where = `messages[${index}]`;
    if (!isRecord(message)) throw refusal(where, "is no message");
    if (!ROLES.includes(message.role)) throw refusal(where, `has the role "${String(message.role)}"`);
    const foreign = ["tool_calls", "function_call", "parts"].find((field) => message[field]);
    if (foreign) throw refusal(where, `has another API's field "${foreign}"`);
    const content = readContent(message.content, `${where}.content`, message.role === "assistant");
    // Any other field is the caller's own. It stays in the history, and is never sent.
    return { ...message, content } as Message;
  });
}

/** A reply may hold a kind of block that is newer than this library. */
export function readContent(content: unknown, where: string, isReply = false): ContentBlock[] {
  if (content === undefined || content === null) return [];
  if (typeof content === "string") return [{ text: content }];
  if (!Array.isArray(content)) throw refusal(where, "is neither text nor a list of blocks");
  return content.flatMap((block: unknown, index) => readBlock(block, `${where}[${index}]`, isReply));
}

function readBlock(block: unknown, where: string, isReply: boolean): ContentBlock[] {
  if (typeof block === "string") return [{ text: block }];
  if (block === undefined || block === null) return [];
  if (!isRecord(block)) throw refusal(where, "is no content block");
  if (block.type !== undefined && block.type !== "text") {
    throw refusal(where, `is another API's block of type ${JSON.stringify(block.type)}`);
  }
  const members = Object.entries(block).filter(([key, value]) => key !== "type" && (value ?? null) !== null);
  const known = members.filter(([key, value]) =>
    key === "text"
      ? typeof value === "string"
      : key === "json" || (OBJECT_MEMBER.test(key) && typeof value === "object"),
  );
  const isNewKind = isReply && known.length === 0 && members.length === 1 && isRecord(members[0]?.[1]);
  if (isNewKind) return [block as unknown as ContentBlock];
  if (known.length === 0 && members.length > 0)
    throw refusal(where, `has an unusable "${members[0]?.[0]}" field`);
  if ("json" in block && known.length === 0) return [{ text: "null" }];
  return known.map(([key, value]) => {
    const member = key === "toolResult" ? readResult(value as Record<string, unknown>, where) : value;
    const read: unknown = { [key]: member };
    return PATHS_TO_BYTES.reduce(
      (restored, path) => restoreBytes(restored, path, where),
      read,
    ) as ContentBlock;
  });
}

function readResult(result: Record<string, unknown>, where: string) {
  return { ...result, content: readContent(result.content, `${where}.toolResult.content`) };
}

/** Undoes what `JSON.stringify` does to a `Uint8Array` or a `Buffer`, and what the wire format does to both. */
function restoreBytes(value: unknown, [key, ...path]: string[], where: string): unknown {
  if (key !== undefined) {
    if (!isRecord(value) || value[key] === undefined) return value;
    const restored = restoreBytes(value[key], path, where);
    return restored === value[key] ? value : { ...value, [key]: restored };
  }
  if (types.isUint8Array(value)) return value;
  if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
  if (typeof value === "string" && !/[^\w+/=\r\n-]/.test(value)) return fromBase64(value);
  const numbers = isRecord(value) ? (value.type === "Buffer" ? value.data : Object.values(value)) : value;
  if (Array.isArray(numbers) && numbers.every(Number.isInteger)) return Uint8Array.from(numbers as number[]);
  throw refusal(where, "has bytes that are neither a Uint8Array nor base64");
}

function refusal(where: string, problem: string): ConversationError {
  const shape = `{ role: "user" | "assistant", content: [{ text } | { toolUse } | { toolResult } | ...] }`;
  return invalidRequest(`${where} ${problem}. Use Converse's shape: ${shape}.`);
}
