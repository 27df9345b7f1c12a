import type { Decision } from "../../index.js";
import { isRecord, parseJson } from "../../support/values.js";
import { readDataUrl } from "../chat/attachments.js";
import {
  checkAnswerParts,
  MAX_ANSWER_PARTS,
  MAX_RESULT_CHARS,
  readAnswerParts,
  readQuestionParts,
} from "../chat/limits.js";
import {
  BadPost,
  isQuestion,
  newestQuestion,
  readId,
  readNewestId,
  readObject,
  readObjects,
  readString,
  type Answer,
  type Post,
  type PostedPart,
} from "../chat/post.js";
import { boundedText, boundedValue, resultOfParts } from "../chat/results.js";
import { readHeld, sizeOf, type HeldExchange } from "./held-exchange.js";
import { questionsIfSmall } from "./snapshot.js";

type Fields = Record<string, unknown>;

export interface AgUiPost extends Post {
  threadId: string;
  runId: string;
  held: HeldExchange;
  /** The exchange before it, if the page has posted that too. */
  previous: HeldExchange | undefined;
  /** The ids of all its questions, if it is small. */
  smallChat: unknown[] | undefined;
}

export function readPost(body: unknown): AgUiPost {
  const { threadId, runId, messages: given, resume, forwardedProps } = readObject(body, "The body");
  const messages = readObjects(given, "messages");
  const resumed = readAnswerParts(resume ?? [], "resume");
  const { message, index, promptId } = newestQuestion(messages);
  const isLast = index === messages.length - 1;
  const answer = messages.slice(index + 1);
  checkAnswerParts(sizeOf(answer));
  const held = readHeld(promptId, message, answer);
  return {
    threadId: readId(threadId, "threadId"),
    runId: readId(runId, "runId"),
    promptId,
    parts: readContent(message.content),
    isLast,
    regenerate: isLast && resumed.length === 0 ? "if_ended" : "no",
    namesMessage: false,
    newestId: readNewestId(isRecord(forwardedProps) ? forwardedProps.newestId : undefined),
    seenEdits: isLast ? held.edits : undefined,
    answers: new Map([...messages.flatMap(readResult), ...resumed.flatMap(readDecision)]),
    held,
    previous: readPrevious(messages.slice(0, index)),
    smallChat: questionsIfSmall(messages),
  };
}

/** No post is refused for its history, so an exchange that cannot be read is only left as it is. */
function readPrevious(history: Fields[]): HeldExchange | undefined {
  const index = history.findLastIndex(isQuestion);
  const question = history[index];
  if (typeof question?.id !== "string") return undefined;
  const answer = history.slice(index + 1);
  return sizeOf(answer) > MAX_ANSWER_PARTS ? undefined : readHeld(question.id, question, answer);
}

function readContent(content: unknown): PostedPart[] {
  if (typeof content === "string") return [{ text: content }];
  return readQuestionParts(content, "A message's content").map(({ type, text, source, metadata }) => {
    if (type === "text") return { text: readString(text, "A text part's text") };
    const file = readObject(source, "A file's source");
    const value = readString(file.value, "A source's value");
    const filename =
      isRecord(metadata) && typeof metadata.filename === "string" ? metadata.filename : undefined;
    if (file.type !== "data") return { ...readDataUrl(value), filename };
    return { base64: value, mediaType: readString(file.mimeType, "A source's mimeType"), filename };
  });
}

function readResult({ role, toolCallId, content, error }: Fields): [string, Answer][] {
  if (role !== "tool" || typeof toolCallId !== "string") return [];
  const read = (maxFileBytes: number) =>
    typeof error === "string" && error ? { error: boundedText(error) } : outcomeOf(content, maxFileBytes);
  return [[toolCallId, { read }]];
}

/** The protocol carries a value as text, so JSON is read back into the value that it stands for. */
function outcomeOf(content: unknown, maxFileBytes: number): Decision {
  if (areParts(content)) return resultOfParts(() => readContent(content), maxFileBytes);
  const value =
    typeof content === "string" && content.length <= MAX_RESULT_CHARS ? parseJson(content) : undefined;
  return { result: value === undefined ? boundedValue(content) : value };
}

function areParts(content: unknown): boolean {
  const isPart = (part: unknown) => isRecord(part) && (part.type === "text" || isRecord(part.source));
  return Array.isArray(content) && content.length > 0 && content.every(isPart);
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
