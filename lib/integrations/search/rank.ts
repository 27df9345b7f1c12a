import type { ToolListing } from "../../index.js";
import { isRecord } from "../../support/values.js";
import { wordReader } from "./words.js";

/** BM25's usual constants: how soon a repeated word stops counting, and how much a long text is held against a tool. */
const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

interface Terms extends Pick<ToolListing, "name" | "description"> {
  counts: Map<string, number>;
  length: number;
}

/** By listing, and by schema too, which a toolbox that is made again from the same catalogue keeps. */
const knownTerms = new WeakMap<object, Terms>();

/** The tools that share a word with the query, best first by BM25. A query that is a tool's name finds it first. */
export function rankByWords(query: string, tools: readonly ToolListing[]): ToolListing[] {
  const wordsOf = wordReader();
  const name = query.trim();
  const entries = tools.map((tool) => ({
    tool,
    terms: termsOf(tool, wordsOf),
    score: tool.name === name ? 1e9 : 0,
  }));
  const meanLength = entries.reduce((sum, { terms }) => sum + terms.length, 0) / entries.length;

  const entriesByWord = new Map(wordsOf(query).map((word) => [word, [] as typeof entries]));
  for (const entry of entries) {
    const { counts } = entry.terms;
    // Going through the shorter list, a search costs at most one reading of the catalogue however long its query.
    const words = (counts.size < entriesByWord.size ? counts : entriesByWord).keys();
    for (const word of words) if (counts.has(word)) entriesByWord.get(word)?.push(entry);
  }
  for (const [word, having] of entriesByWord) {
    const rarity = Math.log(1 + (entries.length - having.length + 0.5) / (having.length + 0.5));
    for (const entry of having) {
      const count = entry.terms.counts.get(word) ?? 0;
      const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * entry.terms.length) / meanLength);
      entry.score += (rarity * count * (SATURATION + 1)) / (count + damping);
    }
  }
  const matches = entries.filter(({ score }) => score > 0);
  return matches.sort((a, b) => b.score - a.score).map(({ tool }) => tool);
}

function termsOf(tool: ToolListing, wordsOf: (text: string) => string[]): Terms {
  const { name, description, inputSchema } = tool;
  const known = knownTerms.get(tool) ?? knownTerms.get(inputSchema);
  if (known?.name === name && known.description === description) return known;
  // The name counts twice, since it says most about the tool.
  const words = wordsOf([name, name, description, ...parametersOf(inputSchema)].join(" "));
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const terms = { name, description, counts, length: words.length };
  knownTerms.set(tool, terms).set(inputSchema, terms);
  return terms;
}

function parametersOf({ properties }: ToolListing["inputSchema"]): string[] {
  return Object.entries(isRecord(properties) ? properties : {}).flatMap(([name, schema]) =>
    isRecord(schema) && typeof schema.description === "string" ? [name, schema.description] : [name],
  );
}
