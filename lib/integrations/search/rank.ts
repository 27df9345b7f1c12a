import type { ToolListing } from "../../index.js";
import { isRecord } from "../../support/values.js";
import { wordsOf } from "./words.js";

/** BM25's usual constants: how soon a repeated word stops counting, and how much a long text is held against a tool. */
const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

interface Terms {
  counts: Map<string, number>;
  length: number;
}

/** A tool is read at the first search that includes it. */
const termsByTool = new WeakMap<ToolListing, Terms>();

/** The tools that share a word with the query, best first by BM25. A query that is a tool's name finds it first. */
export function rankByWords(query: string, tools: readonly ToolListing[]): ToolListing[] {
  const entries = tools.map((tool) => ({
    tool,
    ...termsOf(tool),
    score: tool.name === query.trim() ? 1e9 : 0,
  }));
  const meanLength = entries.reduce((sum, { length }) => sum + length, 0) / entries.length;
  for (const word of new Set(wordsOf(query))) {
    const having = entries.filter(({ counts }) => counts.has(word));
    const rarity = Math.log(1 + (entries.length - having.length + 0.5) / (having.length + 0.5));
    for (const entry of having) {
      const count = entry.counts.get(word) ?? 0;
      const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * entry.length) / meanLength);
      entry.score += (rarity * count * (SATURATION + 1)) / (count + damping);
    }
  }
  const matches = entries.filter(({ score }) => score > 0);
  return matches.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
}

function termsOf(tool: ToolListing): Terms {
  const known = termsByTool.get(tool);
  if (known) return known;
  const { name, description = "", inputSchema } = tool;
  // The name counts twice, since it says most about the tool.
  const words = wordsOf([name, name, description, ...parametersOf(inputSchema)].join(" "));
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const terms = { counts, length: words.length };
  termsByTool.set(tool, terms);
  return terms;
}

function parametersOf({ properties }: ToolListing["inputSchema"]): string[] {
  return Object.entries(isRecord(properties) ? properties : {}).flatMap(([name, schema]) =>
    isRecord(schema) && typeof schema.description === "string" ? [name, schema.description] : [name],
  );
}
