import { isRecord } from "../../support/values.js";
import { readDataUrl } from "../chat/attachments.js";
import { readAnswerParts, readQuestionParts } from "../chat/limits.js";
import {
  BadPost,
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
import { boundedText, boundedValue } from "../chat/results.js";

type Part = Record<string, unknown>;

export interface UseChatPost extends Post {
  /** How many steps of the answer the browser has drawn already. */
  drawnSteps: number;
}

export function readPost(body: unknown): UseChatPost {
  const {
    id,
    messages: given,
    trigger = "submit-message",
    messageId,
    newestId,
  } = readObject(body, "The body");
  readId(id, "id");
  if (trigger !== "submit-message" && trigger !== "regenerate-message") {
    throw new BadPost("trigger must be submit-message or regenerate-message.");
  }
  // A card in an earlier answer can still be clicked. The client then names that answer, and goes on drawing in it.
  const all = readObjects(given, "messages");
  const named = all.findIndex((message) => message.role === "assistant" && message.id === messageId);
  const messages = named > 0 && messageId !== undefined ? all.slice(0, named + 1) : all;

  const { message, index, promptId } = newestQuestion(messages);
  const answerIndex = messages.findLastIndex(({ role }) => role === "assistant");
  const answerParts = readAnswerParts(messages[answerIndex]?.parts ?? [], "A message's parts");
  const isRegenerate = trigger === "regenerate-message";
  const isContinued = answerIndex === messages.length - 1 && !isRegenerate;
  return {
    promptId,
    parts: readQuestionParts(message.parts, "A message's parts").flatMap(readPart),
    isLast: index === messages.length - 1,
    // An edit names its message. If the text is the same, the client has still dropped all that came after it.
    regenerate: isRegenerate ? "yes" : messageId === promptId ? "if_ended" : "no",
    namesMessage: typeof messageId === "string",
    newestId: readNewestId(newestId),
    answers: new Map(answerParts.flatMap(readAnswer)),
    drawnSteps: isContinued ? answerParts.filter(({ type }) => type === "step-start").length : 0,
  };
}

function readPart({ type, text, url, mediaType, filename }: Part): PostedPart[] {
  if (type === "text") return [{ text: readString(text, "A text part's text") }];
  if (type !== "file") return [];
  const data = readDataUrl(readString(url, "A file's url"));
  return [
    {
      base64: data.base64,
      mediaType: typeof mediaType === "string" && mediaType ? mediaType : data.mediaType,
      filename: typeof filename === "string" ? filename : undefined,
    },
  ];
}

function readAnswer({
  toolCallId,
  state,
  approval,
  input,
  output = null,
  errorText,
}: Part): [string, Answer][] {
  if (typeof toolCallId !== "string") return [];
  if (state === "output-available") return [[toolCallId, { read: () => ({ result: boundedValue(output) }) }]];
  if (state === "output-error") {
    const error = typeof errorText === "string" ? errorText : "It failed.";
    return [[toolCallId, { read: () => ({ error: boundedText(error) }) }]];
  }
  if (state !== "approval-responded" || !isRecord(approval) || typeof approval.approved !== "boolean")
    return [];
  return [
    [toolCallId, { approved: approval.approved, reason: approval.reason, input, isMeantAsEdit: false }],
  ];
}
