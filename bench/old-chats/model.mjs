import { randomBytes } from "node:crypto";
import { filler } from "../long-runs/trace.mjs";
import { readQuestion } from "./questions.mjs";
import { SIZES } from "./settings.mjs";

export const ANSWER_MARK = "Answer:";
export const SUMMARY_MARK = "Goal:";

/** Gives the content of the reply to each request. It follows one question at a time. */
export function scriptedModel() {
  let lookUpsLeft = 0;

  return ({ messages }) => {
    const newest = messages.at(-1).content;
    const lastText = newest.findLast(({ text }) => text)?.text;
    if (lastText?.startsWith("[Write a summary")) return [{ text: filler(SUMMARY_MARK, SIZES.summary) }];

    if (!newest.some(({ toolResult }) => toolResult)) {
      const { lookUps, refunds } = readQuestion(lastText);
      lookUpsLeft = lookUps;
      if (refunds > 0) return Array.from({ length: refunds }, () => callOf("refund"));
    }
    if (lookUpsLeft === 0) return [{ text: filler(ANSWER_MARK, SIZES.answer) }];
    lookUpsLeft--;
    return [{ text: "I will look that up." }, callOf("get_order")];
  };
}

function callOf(name) {
  const toolUseId = `tooluse_${randomBytes(16).toString("base64url")}`;
  return { toolUse: { toolUseId, name, input: { id: randomBytes(4).toString("hex") } } };
}
