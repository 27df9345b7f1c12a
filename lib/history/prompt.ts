import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import type { Question } from "./parts.js";
import { readContent } from "./repair/read-messages.js";
import { Repairer } from "./repair/repair.js";
import { flawOfMedia, MAX_DOCUMENTS } from "../support/converse/media.js";
import { invalidRequest } from "../support/errors/conversation-error.js";
import { fingerprint } from "../support/json/fingerprint.js";

export function readPrompt(prompt: string | ContentBlock[] | undefined): ContentBlock[] | undefined {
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

/** A document's name does not count, since the history may have numbered it. */
export function isSame(question: { content: ContentBlock[] }, other: Question | undefined): boolean {
  const printOf = (content: ContentBlock[] = []) =>
    fingerprint(content.map((block) => block.document?.source ?? block));
  return printOf(question.content) === printOf(other?.content);
}
