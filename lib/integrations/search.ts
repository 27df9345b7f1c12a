import {
  defineTool,
  notRun,
  type ContextOf,
  type Tool,
  type ToolCallContext,
  type ToolListing,
} from "../index.js";
import { rankByWords } from "./search/rank.js";

/** Gives the tools that fit a query, or their names, best first. */
export type Ranker<Context = unknown> = (
  query: string,
  tools: readonly ToolListing[],
  call: ToolCallContext<Context>,
) => readonly (string | { name: string })[] | Promise<readonly (string | { name: string })[]>;

export interface ToolSearchOptions<Context = unknown> {
  /** Default: BM25 over each tool's name, description and parameters. */
  search?: Ranker<Context>;
  /** How many tools a search gives. Default 5. */
  limit?: number;
}

/**
 * A catalogue for `createToolbox`, of which the request holds only two fixed tools: `search_tools` and `call_tool`.
 * All but the history sees a call through `call_tool` as a call of the tool that it names.
 */
export function toolSearch<const Tools extends readonly Tool<never>[]>(
  catalogue: Tools,
  options?: ToolSearchOptions<ContextOf<Tools>>,
): Tool<ContextOf<Tools>>[];
export function toolSearch(catalogue: readonly Tool[], options: ToolSearchOptions = {}): Tool[] {
  const { search = rankByWords, limit = 5 } = options;
  if (!(Number.isInteger(limit) && limit >= 1)) throw new RangeError("toolSearch needs a limit from 1 up.");
  return [searchTools(search, limit), callTool(), ...catalogue.map((tool) => ({ ...tool, hidden: true }))];
}

function searchTools(search: Ranker, limit: number): Tool {
  return defineTool({
    name: "search_tools",
    description:
      "Finds tools that are not listed here, and gives the name, description and input schema of the best matches. " +
      "Search before you decide that something cannot be done. Run a tool that you find with call_tool.",
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "A few keywords for one thing that you want to do." },
      },
      required: ["query"],
    },
    gateway: "finds",
    // A schema is of no use in part.
    paged: false,
    async run({ query }, call) {
      const { hiddenTools = [] } = call;
      const byName = new Map(hiddenTools.map((tool) => [tool.name, tool]));
      // A ranker with an index of its own may know tools that this toolbox does not have.
      const ranked = await search(query, hiddenTools, call);
      const found = ranked.flatMap(
        (match) => byName.get(typeof match === "string" ? match : match.name) ?? [],
      );
      return [...new Set(found)].slice(0, limit);
    },
  });
}

function callTool(): Tool {
  return defineTool({
    name: "call_tool",
    description: "Runs a tool that search_tools has found.",
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "The tool's name." },
        input: { type: "object", description: "Its input, which must fit its input schema." },
      },
      required: ["name"],
      additionalProperties: false,
    },
    gateway: "calls",
    run({ name }) {
      throw notRun(`Unknown tool name: ${name}. Find one with search_tools`);
    },
  });
}
