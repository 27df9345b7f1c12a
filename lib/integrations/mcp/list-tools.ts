import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../support/values.js";
import { ANY_RESULT, runExchange } from "./exchange.js";
import type { McpClient } from "./types.js";

const MAX_PAGES = 1000;

/** Every entry of the server's list, unchecked. Not `client.listTools`, which refuses a page for one bad tool. */
export async function listTools(client: McpClient, signal: AbortSignal | undefined): Promise<unknown[]> {
  const pages: unknown[][] = [];
  const usedCursors = new Set<string | undefined>();
  let cursor: string | undefined;
  do {
    if (usedCursors.has(cursor) || pages.length >= MAX_PAGES) {
      throw new Error("The MCP server's list of tools does not end.");
    }
    usedCursors.add(cursor);
    const page = await fetchPage(client, cursor, signal);
    // An empty cursor is a cursor, but a server that means "no more" by it starts again when it gets one.
    if (cursor === "" && isDeepStrictEqual(page.tools, pages[0])) break;
    pages.push(page.tools);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  return pages.flat();
}

async function fetchPage(client: McpClient, cursor: string | undefined, signal?: AbortSignal) {
  const request = { method: "tools/list", params: { cursor } };
  const result = await runExchange(client, request.method, signal, (signal) =>
    client.request(request, ANY_RESULT, { signal }),
  );
  const { tools, nextCursor } = isRecord(result) ? result : {};
  if (!Array.isArray(tools)) throw new Error("The MCP server's answer to tools/list has no list of tools.");
  return { tools: tools as unknown[], nextCursor: typeof nextCursor === "string" ? nextCursor : undefined };
}
