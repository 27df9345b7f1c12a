// Each contestant's file exports `converse(prompt, tools, features)`, which gives the final text.
import { OURS } from "../../contestants/index.mjs";

export const EVERY_TOOL_SENT = { label: "No options, with every tool sent", features: {} };

/** All of a contestant's set-ups are run, and its figure is that of the cheapest. */
export const SET_UPS = {
  [OURS]: [{ label: "`toolSearch`, `pageResults`", features: { search: true, page: true } }, EVERY_TOOL_SENT],
  vercel: [
    { label: "Both cache points", features: { cacheHistory: true } },
    { label: "Both cache points, `toolSearch`", features: { cacheHistory: true, search: true } },
    {
      label: "Both cache points, `toolSearch`, `pruneMessages` over 10,000 tokens",
      features: { cacheHistory: true, search: true, pruneOverTokens: 10_000 },
    },
    {
      label: "Both cache points, `toolSearch`, `pruneMessages` at every step",
      features: { cacheHistory: true, search: true, pruneOverTokens: 0 },
    },
    {
      label: "The system's cache point, `toolSearch`, `pruneMessages` at every step",
      features: { search: true, pruneOverTokens: 0 },
    },
  ],
  strands: [
    { label: "`cacheConfig`", features: {} },
    { label: "`cacheConfig`, `ContextOffloader`", features: { offloader: true } },
    { label: '`cacheConfig`, `contextManager: "auto"`', features: { contextManager: "auto" } },
  ],
  langchain: [
    { label: "Caching", features: { cache: true } },
    { label: "Caching, tool selector", features: { cache: true, selector: true } },
    {
      label: "Caching, tool selector, context editing over 10,000 tokens",
      features: { cache: true, selector: true, clearOverTokens: 10_000 },
    },
    {
      label: "Caching, tool selector, context editing at every step",
      features: { cache: true, selector: true, clearOverTokens: 1 },
    },
    {
      label: "Tool selector, context editing at every step",
      features: { selector: true, clearOverTokens: 1 },
    },
  ],
};
