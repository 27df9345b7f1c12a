import { isRecord, parseJson } from "../../support/values.js";
import { readDataUrl } from "../chat/attachments.js";
import {
  BadPost,
  newestQuestion,
  readId,
  readObject,
  readObjects,
  readString,
  type Answer,
  type Post,
  type PostedPart,
} from "../chat/post.js";

type Fields = Record<string, unknown>;

export interface AgUiPost extends Post {
  threadId: string;
  runId: string;
  /** The client's messages in its own order, which no snapshot can change. */
  held: { id: string; isReasoning: boolean }[];
}

export function readPost(body: unknown): AgUiPost {
  const { threadId, runId, messages: given, resume } = readObject(body, "The body");
  const messages = readObjects(given, "messages");
  const resumed = readObjects(resume ?? [], "resume");
  const { message, index, promptId } = newestQuestion(messages);
  const isLast = index === messages.length - 1;
  return {
    threadId: readId(threadId, "threadId"),
    runId: readId(runId, "runId"),
    promptId,
    parts: readContent(message.content),
    isLast,
    regenerate: isLast && resumed.length === 0 ? "if_ended" : "no",
    answers: new Map([...messages.flatMap(readResult), ...resumed.flatMap(readDecision)]),
    drawnSteps: messages.slice(index).filter(({ role }) => role === "assistant").length,
    held: messages.flatMap(({ id, role }) =>
      typeof id === "string" ? { id, isReasoning: role === "reasoning" } : [],
    ),
  };
}

function readContent(content: unknown): PostedPart[] {
  if (typeof content === "string") return [{ text: content }];
  return readObjects(content, "A user message's content").map(({ type, text, source, metadata }) => {
    if (type === "text") return { text: readString(text, "A text part's text") };
    const file = readObject(source, "A file's source");
    const value = readString(file.value, "A source's value");
    const filename =
      isRecord(metadata) && typeof metadata.filename === "string" ? metadata.filename : undefined;
    if (file.type !== "data") return { ...readDataUrl(value), filename };
    return { base64: value, mediaType: readString(file.mimeType, "A source's mimeType"), filename };
  });
}

/** The protocol carries a result as text, so JSON is read back into the value that it stands for. */
function readResult({ role, toolCallId, content, error }: Fields): [string, Answer][] {
  if (role !== "tool" || typeof toolCallId !== "string") return [];
  if (typeof error === "string" && error) return [[toolCallId, { error }]];
  const value = typeof content === "string" ? parseJson(content) : undefined;
  return [[toolCallId, { result: value === undefined ? content : value }]];
}

function readDecision({ interruptId, status, payload }: Fields): [string, Answer][] {
  const { approved, reason, editedArgs } = isRecord(payload) ? payload : ({} as Fields);
  if (status !== "cancelled" && (status !== "resolved" || typeof approved !== "boolean")) {
    throw new BadPost("Each entry of resume must be cancelled, or resolved with a payload of { approved }.");
  }
  const input = editedArgs ?? undefined;
  const answer = { approved: status === "resolved" && approved === true, reason, input, isMeantAsEdit: true };
  return [[readId(interruptId, "interruptId"), answer]];
}
