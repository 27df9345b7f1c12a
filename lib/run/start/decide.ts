import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { clientCalls } from "../../support/converse/blocks.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { flawOfMedia, MAX_DOCUMENTS } from "../../support/converse/media.js";
import { readContent } from "../../history/repair/read-messages.js";
import { Repairer } from "../../history/repair/repair.js";
import { tokensOfBlocks } from "../../support/converse/token-estimate.js";
import type { Change } from "../../journal/changes.js";
import { answerFrom, type Question, type RecordedPart, type ReplyPart } from "../../history/parts.js";
import type { ConversationState } from "../../history/history.js";
import type { ConversationOptions } from "../options.js";

/** What a call asks for, given what the conversation holds already. With none of these it goes on. */
export interface Intent {
  /** It has been answered before, so the answer is given again. */
  answer?: ReplyPart | undefined;
  goBack?: (Change & { type: "regenerate" | "replace" }) | undefined;
  /** A question that the conversation does not have yet. */
  question?: Omit<Question, "kind" | "at"> | undefined;
}

type Options = Pick<
  ConversationOptions,
  "prompt" | "promptId" | "regenerate" | "replace" | "decisions" | "modelId"
>;

/** This only reads. It is what makes calling again with the same options safe. */
export function readIntent(options: Options, state: ConversationState, isStored: boolean): Intent {
  const { promptId, regenerate, replace, modelId } = options;
  const content = readPrompt(options.prompt);
  const decided = Object.keys(options.decisions ?? {}).map((id) => indexOfCall(id, state));
  const question = content && { content, promptId: promptId ?? crypto.randomUUID(), replaces: replace };

  if (!question && state.parts.length === 0 && !regenerate) {
    // A prompt ARN brings its own messages.
    if (modelId?.includes(":prompt/")) return {};
    throw invalidRequest("There is nothing to send. Pass a prompt.");
  }
  if (!isStored) return { question };
  if (regenerate) return regenerating(regenerate, state, decided);
  if (question && replace) return replacing(replace, question, promptId, state);

  const known = promptId === undefined ? -1 : state.indexOfQuestion(promptId);
  if (known >= 0) return { answer: answerFrom(state.parts, known) };
  if (promptId !== undefined && (!question || state.goneIds.prompts.has(promptId)))
    throw unknownQuestion("promptId", promptId);
  if (question) {
    const isRepeated =
      promptId === undefined && state.hasUnansweredQuestion && isSame(question, state.question);
    return isRepeated ? {} : { question };
  }
  if (decided.length > 0) return { answer: answerFrom(state.parts, Math.max(...decided)) };
  if (state.openTurn || state.hasUnansweredQuestion || state.parts.at(-1)?.kind === "results") return {};
  throw invalidRequest(
    "Nothing is unanswered. Pass a prompt, or read the conversation with loadConversation.",
  );
}

/** Only a question that the model has never taken. One that is being regenerated had an answer. */
export function mayWithdraw({ regenerate }: Options, { state }: { state: ConversationState }): boolean {
  return !regenerate && state.parts.at(-1)?.kind === "question";
}

/** Unanswered questions share one message. This says whether the earlier ones in it are longer than the newest. */
export function isOutweighed(parts: readonly RecordedPart[]): boolean {
  const unanswered = parts.slice(parts.findLastIndex(({ kind }) => kind !== "question") + 1);
  const earlier = unanswered.map(({ content }) => tokensOfBlocks(content));
  const newest = earlier.pop() ?? 0;
  return earlier.reduce((sum, tokens) => sum + tokens, 0) > newest;
}

function regenerating(promptId: string, state: ConversationState, decided: number[]): Intent {
  const index = state.indexOfQuestion(promptId);
  if (index < 0) throw unknownQuestion("regenerate", promptId);
  // The decisions are for calls that an earlier try at this regeneration made.
  if (decided.length > 0) return { answer: answerFrom(state.parts, Math.max(index, ...decided)) };
  const isUnderWay = state.question?.promptId === promptId && state.hasUnansweredQuestion && !state.openTurn;
  return isUnderWay ? {} : { goBack: { type: "regenerate", promptId } };
}

function replacing(
  replace: string,
  question: NonNullable<Intent["question"]>,
  givenId: string | undefined,
  state: ConversationState,
): Intent {
  const isEarlierTry = (part: Question) =>
    part.replaces === replace && (givenId ?? part.promptId) === part.promptId && isSame(question, part);
  const earlierTry = state.parts.findLastIndex((part) => part.kind === "question" && isEarlierTry(part));
  if (earlierTry >= 0) return { answer: answerFrom(state.parts, earlierTry) };

  const isTaken =
    state.indexOfQuestion(question.promptId) >= 0 || state.goneIds.prompts.has(question.promptId);
  if (isTaken && givenId !== replace)
    throw invalidRequest(`Another question has the promptId ${JSON.stringify(givenId)}.`);
  if (state.indexOfQuestion(replace) >= 0)
    return { goBack: { type: "replace", promptId: replace }, question };
  // An earlier try went back, and then its question was refused or never saved.
  if (state.justReplaced === replace) return { question };
  throw unknownQuestion("replace", replace);
}

export function readPrompt(prompt: Options["prompt"]): ContentBlock[] | undefined {
  if (prompt === undefined) return undefined;
  const blocks = readContent(prompt, "prompt");
  // An answer that ignored one of the question's files would be wrong.
  for (const [index, flaw] of blocks.map(flawOfMedia).entries()) {
    if (flaw) throw invalidRequest(`The file at prompt[${index}] cannot be sent: ${flaw}.`);
  }
  if (blocks.filter((block) => block.document).length > MAX_DOCUMENTS) {
    throw invalidRequest(
      `The prompt has more than the ${MAX_DOCUMENTS} documents that Bedrock takes. Send them in several.`,
    );
  }
  const content = new Repairer().prompt(blocks);
  if (content.length === 0)
    throw invalidRequest("The prompt is blank. Pass some text, or leave it out to go on.");
  return content;
}

function indexOfCall(toolUseId: string, { parts }: ConversationState): number {
  const index = parts.findLastIndex(({ content }) =>
    clientCalls(content).some((call) => call.toolUseId === toolUseId),
  );
  if (index >= 0) return index;
  const id = JSON.stringify(toolUseId);
  throw invalidRequest(
    `decisions has the id ${id}, and the history has no such call. Use a toolUseId from pending.`,
  );
}

/** A document's name does not count, since the history may have numbered it. */
export function isSame(question: { content: ContentBlock[] }, other: Question | undefined): boolean {
  const printOf = (content: ContentBlock[] = []) =>
    fingerprint(content.map((block) => block.document?.source ?? block));
  return printOf(question.content) === printOf(other?.content);
}

export function unknownQuestion(option: string, id: string) {
  return invalidRequest(
    `${option} is ${JSON.stringify(id)}, and the conversation has no such question, or no longer has it.`,
  );
}
