// What the scripted model says in each sample. Its answers are made from the tools' real results.
import type { LocalBlock, LocalRequest, Script } from "converse-tools/testing";
import { resultsIn } from "./model.js";

const call = (name: string, input: object): LocalBlock => ({ toolUse: { name, input } });
const valuesIn = (request: LocalRequest) => resultsIn(request).map((text) => String(JSON.parse(text)));

export const sums = {
  question: "What is 10 + 10, and 30 + 30? And what is the date and time?",
  script: [
    [call("calculate", { a: 10, operator: "+", b: 10 }), call("calculate", { a: 30, operator: "+", b: 30 })],
    [call("get_current_datetime", {})],
    (request) => {
      const [first, second, now] = valuesIn(request);
      return `10 + 10 is ${first}, and 30 + 30 is ${second}. It is now ${now}.`;
    },
  ] satisfies Script,
};

export const sumAndDay = {
  question: "What is 6 times 7, and what day is it?",
  script: [
    [
      { text: "I will work out both." },
      call("calculate", { a: 6, operator: "*", b: 7 }),
      call("get_current_datetime", { date_format: "%A" }),
    ],
    (request) => {
      const [product, day] = valuesIn(request);
      return `6 times 7 is ${product}, and today is ${day}.`;
    },
  ] satisfies Script,
};

export const correction = {
  question: "What is 10 + 10, and 30 + 30? And what day is it?",
  script: [
    [
      call("calculate", { a: 10, operator: "+", b: 10 }),
      call("calculate", { a: 30, operator: "plus", b: 30 }),
    ],
    [
      call("calculate", { a: 30, operator: "+", b: 30 }),
      call("get_current_datetime", { date_format: "%A, %Y-%m-%d" }),
    ],
    (request) => {
      const [first, second, today] = valuesIn(request);
      return `10 + 10 is ${first}, and 30 + 30 is ${second}. Today is ${today}.`;
    },
  ] satisfies Script,
};

export const chat = {
  question: "",
  script: ((request) => {
    const [now] = valuesIn(request);
    if (!now) return [{ text: "Let me look at the clock." }, call("get_current_datetime", {})];
    // The pause leaves time to try Ctrl-C.
    return {
      content: `I am scripted, so all I can say is that it is ${now}.`,
      midway: { afterEvents: 2, stallMs: 1500 },
    };
  }) satisfies Script,
};

export const bill = {
  question: "Three of us share a bill of 84 euros. What does each pay?",
  script: [
    [call("calculate", { a: 84, operator: "/", b: 3 })],
    (request) => JSON.stringify({ each: Number(valuesIn(request)[0]), currency: "EUR" }),
  ] satisfies Script,
};

export const files = {
  question: "What is the first line of tools.md?",
  script: [
    [call("read_text_file", { path: "tools.md", head: 1 })],
    (request) => `It reads: ${resultsIn(request)[0]}`,
  ] satisfies Script,
};
