// Each contestant's file exports `startChat(trace, features)`, which gives a function from a question to its answer.
import { OURS } from "../../contestants/index.mjs";
import { AT_TOKENS, BYTES_PER_TOKEN } from "../settings.mjs";

const compact = { atTokens: AT_TOKENS };
const cache = true;
/** LangChain takes four characters for a token, so this is the threshold in its own count. */
const LANGCHAIN_AT_TOKENS = (AT_TOKENS * BYTES_PER_TOKEN) / 4;

/** `kinds` names the comparisons that a set-up takes part in. */
export const SET_UPS = {
  [OURS]: [
    { label: "No options, with `messages`", kinds: ["plain", "cached"], features: {} },
    { label: "No options, with a store", kinds: ["plain", "cached"], features: { hasStore: true } },
    { label: "`compact`, with `messages`", kinds: ["summary"], features: { compact } },
    { label: "`compact`, with a store", kinds: ["summary"], features: { compact, hasStore: true } },
  ],
  vercel: [
    { label: "No options", kinds: ["plain"], features: {} },
    { label: "Cache points", kinds: ["cached"], features: { cache } },
    {
      label: "Cache points, `pruneMessages`",
      kinds: ["pruned"],
      features: { cache, pruneAtTokens: AT_TOKENS },
    },
  ],
  strands: [
    { label: "No options (the last 40 messages)", kinds: ["plain"], features: {} },
    {
      label: "Cache points, the whole history",
      kinds: ["cached"],
      features: { cache, contextManager: false },
    },
    {
      label: 'Cache points, `contextManager: "auto"`',
      kinds: ["summary"],
      features: { cache, contextManager: "auto" },
    },
    {
      label: "Cache points, summaries of the oldest 80%",
      kinds: ["summary"],
      features: { cache, summaryRatio: 0.8 },
    },
  ],
  langchain: [
    { label: "No options", kinds: ["plain"], features: {} },
    { label: "Cache points", kinds: ["cached"], features: { cache } },
    {
      label: "Cache points, summaries by its own count",
      kinds: ["summary"],
      features: { cache, summariseAt: AT_TOKENS },
    },
    {
      label: "Cache points, summaries by the endpoint's count",
      kinds: ["summary"],
      features: { cache, summariseAt: LANGCHAIN_AT_TOKENS },
    },
  ],
};
