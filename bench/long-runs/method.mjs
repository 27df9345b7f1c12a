import { PRICES } from "../simulation/bill.mjs";
import { AT_TOKENS, BYTES_PER_TOKEN, MODEL_ID, SUMMARY_TOKENS } from "./settings.mjs";

const count = (number) => number.toLocaleString("en-US");

const POINTS = [
  "A trace has the sizes and times of a real run, and no text. `coding` is a session of 445 steps from " +
    "[pi](https://github.com/badlogic/pi-mono), with an assumed size of system prompt. `support` is 50 airline " +
    "chats from [tau-bench](https://github.com/sierra-research/tau-bench), with assumed times. Both sources " +
    "have the MIT licence. A trace is filled with plain words, and its tools have the smallest of schemas.",
  `The model id is \`${MODEL_ID}\`. A token is ${BYTES_PER_TOKEN} bytes. A written token costs ` +
    `${PRICES.written} and a read one ${PRICES.read}. The cache lives five minutes on the trace's clock, and ` +
    "the chats follow each other with no pause, so they share the cached system prompt.",
  `Every summary is ${count(SUMMARY_TOKENS)} tokens at ${PRICES.summary} each, and its request is billed like ` +
    "any other. Other output is the same for all, and is not counted. A refused request costs nothing.",
  "Step limits are raised. A peer's figure is its cheapest set-up of that kind, and that of converse-tools " +
    "is the worse of a store and `messages`. The ratio with no options is to Vercel's SDK, since Strands " +
    "then drops all but 40 messages. A question is kept if the last request of its chat has it word for word.",
  `converse-tools has \`compact: { atTokens: ${AT_TOKENS} }\`. Vercel's SDK has no summaries, so it prunes old ` +
    "calls and results once a request has passed that size. Its cache points are on the system prompt and " +
    "the newest message.",
  'Strands is told of a window that puts its threshold at that size. Its `"auto"` also cuts long results to ' +
    "previews, and the model never asks for the rest. Its first request for a summary has calls in a user " +
    "message, which the endpoint refuses, so it asks again with the text alone.",
  "LangChain counts four characters to a token, so it is tried with the threshold in its own count and in the " +
    "endpoint's. As by default, it keeps 20 messages, and its summariser reads only the last 4,000 tokens " +
    "of what is removed.",
];

export const METHOD = [
  "This is a simulation on the [local endpoint's cache](../docs/reference/testing.md#the-simulated-cache), and no real bill. The " +
    "model's replies are fixed, so it cannot judge a summary's quality, or what a model does without the " +
    "text that was dropped.",
  ...POINTS.map((point) => `  - ${point}`),
].join("\n");
