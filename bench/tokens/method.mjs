import { PRICES } from "../simulation/bill.mjs";
import { BYTES_PER_TOKEN } from "./job.mjs";

const POINTS = [
  `A token is ${BYTES_PER_TOKEN} bytes of a block's text or JSON. The cache starts empty. A written token ` +
    `costs ${PRICES.written} and a read one ${PRICES.read}. Output tokens are not counted.`,
  "All get every tool of a catalogue, with names made legal and distinct. A scripted model calls three of " +
    "them five times each. The eighth result is 100 KB of text, with a fact in its middle that the answer must " +
    "give; the others are 2 KB. Every call, its input and the answer are checked.",
  "Where there is a search, the model searches once for each of the three, by its name. Where the long " +
    "result is offloaded, it looks the fact up with one call. That makes 20 steps with both, and 16 with neither.",
  "converse-tools uses its default settings for search and paging, with `maxResultChars` raised.",
  "Vercel's two cache points are on the system prompt and the newest message. Its search changes the " +
    "request's tools, which starts the cache anew. Its experimental code mode, a separate package, avoids " +
    "that and can filter a result before the model sees it. It could cost less, but is not measured: its " +
    "release 1.0.42 needs an older `ai`, and lacks the `toolDiscovery` option that search needs.",
  "Strands' SDK has no tool search, so it always sends every tool.",
  "LangChain uses `bedrockPromptCachingMiddleware`, `llmToolSelectorMiddleware` and " +
    "`contextEditingMiddleware`. The selector makes a model call before each step, which is counted at the " +
    "same price, and always picks just the three tools. The offloading of the separate `deepagents` package " +
    "is not measured.",
  "Pruning and context editing keep only the newest result, and start far sooner than at the 100,000 tokens " +
    "of their docs. The model cannot get back what they remove, but this job never needs it.",
];

export const METHOD = [
  "This uses the [local endpoint's cache](../docs/reference/testing.md#the-simulated-cache), and is no real bill. It has its own workload.",
  ...POINTS.map((point) => `  - ${point}`),
].join("\n");
