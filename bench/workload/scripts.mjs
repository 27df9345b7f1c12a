// A script is the model's replies in order. A reply is its text deltas, and a tool call unless it is an answer.

export const INPUT_DELTA_BYTES = 20;

const CALLS = [
  { name: "get_order", input: { id: "A-1017" } },
  { name: "search_products", input: { query: "waterproof boots", limit: 12, inStock: true } },
  { name: "get_forecast", input: { city: "Lisbon", date: "2027-03-14", unit: "celsius" } },
  {
    name: "create_ticket",
    input: { subject: "Parcel is late", tags: ["delivery", "urgent"], customer: { name: "Ana Reis" } },
  },
  { name: "save_document", input: { path: "notes/A-1017.txt", content: "The customer was told." } },
];

const words = (count) => Array.from({ length: count }, (_, index) => ` word${index % 100}`);

function steps(count) {
  const calling = (_, index) => ({ deltas: words(5), call: CALLS[index % CALLS.length] });
  return [...Array.from({ length: count - 1 }, calling), { deltas: words(20) }];
}

function largeInput() {
  const input = { path: "notes/large.txt", content: "0123456789".repeat(100_000) };
  return [{ deltas: words(5), call: { name: "save_document", input } }, { deltas: words(20) }];
}

/** Each turn has a tool step and an answer, with `deltas` text deltas between them. The posts after `older` are timed. */
export const CHAT = { turns: 40, older: 20, deltas: 400 };

function chat() {
  const turn = (_, index) => [
    { deltas: words(5), call: CALLS[index % CALLS.length] },
    { deltas: words(CHAT.deltas - 5) },
  ];
  return Array.from({ length: CHAT.turns }, turn).flat();
}

// Built on demand, so that a process holds only the script that it runs.
export const SCRIPTS = {
  "2-steps": () => steps(2),
  "3-steps": () => steps(3),
  "10-steps": () => steps(10),
  "100-steps": () => steps(100),
  "long-text": () => [{ deltas: words(20_000) }],
  "large-input": largeInput,
  chat,
};

/** The prompt names the script, so the endpoint keeps no state between requests. */
export const promptFor = (script, streamed) => `Follow script ${script}, ${streamed ? "streamed" : "whole"}.`;

export function readPrompt(requestText) {
  const [, script, form] = /Follow script ([\w-]+), (streamed|whole)\./.exec(requestText) ?? [];
  return { script, streamed: form === "streamed" };
}
