// A trace has only sizes and times. This gives it text of those sizes, in which no two parts are the same.
import { readFileSync } from "node:fs";

const WORDS = " the parcel was scanned and sent on to the next depot";
const INPUT_FRAME_BYTES = JSON.stringify({ text: "" }).length;

export const INPUT_SCHEMA = { type: "object", properties: { text: { type: "string" } } };

/** Text of this size, or just its mark if that is longer. */
export const filler = (mark, bytes) => mark.padEnd(bytes, WORDS);

/** Reads `{ system, chats }`. Its chats are put one after another on one clock. */
export function readTrace(file) {
  const { system, chats } = JSON.parse(readFileSync(file, "utf8"));
  const isChat = (chat) => Array.isArray(chat) && chat.length > 0;
  if (!isChat(chats) || !chats.every(isChat)) throw new Error(`${file} has no list of chats.`);
  const names = new Set();
  const results = [];
  let questions = 0;
  let startS = 0;

  function callOf({ name: given, input, result }) {
    const name = given.replace(/[^\w-]/g, "_");
    const number = results.length;
    names.add(name);
    results.push(filler(`R${number}:`, result));
    const toolUseId = `tooluse_${String(number).padStart(22, "0")}`;
    return { toolUseId, name, input: { text: filler(`${number}`, input - INPUT_FRAME_BYTES) } };
  }

  function stepOf({ at, text, calls }) {
    const hasText = text > 0 || calls.length === 0;
    return { atS: startS + at, text: hasText ? filler("A:", text) : "", calls: calls.map(callOf) };
  }

  function chatOf(chat) {
    const written = chat.map((question) => ({
      prompt: filler(`Q${questions++}:`, question.prompt),
      steps: playableSteps(question).map(stepOf),
    }));
    startS = written.at(-1).steps.at(-1).atS;
    return written;
  }

  const written = chats.map(chatOf);
  const run = async ({ text }) => results[Number.parseInt(text)];
  const tools = [...names].map((name) => ({ name, description: name, run }));
  return { system: filler("System:", system), chats: written, tools };
}

/** Every loop stops at the first reply with no call, so a question must have just one, at its end. */
function playableSteps({ at, steps }) {
  const last = steps.at(-1);
  const answer = last?.calls.length === 0 ? last : { at: last?.at ?? at, text: 0, calls: [] };
  return [...steps.filter(({ calls }) => calls.length > 0), answer];
}
