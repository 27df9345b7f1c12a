import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../support/values.js";
import { ANY_RESULT, runExchange } from "./exchange.js";
import type { McpClient } from "./types.js";

const MAX_PAGES = 1000;

interface Page {
  tools: unknown[];
  nextCursor: string | undefined;
}

/** Every entry of the server's list, unchecked. Not `client.listTools`, which refuses a page for one bad tool. */
export async function listTools(client: McpClient, signal: AbortSignal | undefined): Promise<unknown[]> {
  const firstPage = await fetchPage(client, undefined, signal);
  const pages = [firstPage];
  const usedCursors = new Set<string>();
  let cursor = firstPage.nextCursor;
  while (cursor !== undefined) {
    if (usedCursors.has(cursor) || pages.length >= MAX_PAGES) {
      throw new Error("The MCP server's list of tools does not end.");
    }
    usedCursors.add(cursor);
    const page = await fetchPage(client, cursor, signal);
    // An empty cursor is a cursor, but a server that means "no more" by it starts again when it gets one.
    if (cursor === "" && isDeepStrictEqual(page.tools, firstPage.tools)) break;
    pages.push(page);
    cursor = page.nextCursor;
  }
  return pages.flatMap(({ tools }) => tools);
}

async function fetchPage(client: McpClient, cursor: string | undefined, signal?: AbortSignal): Promise<Page> {
  const request = { method: "tools/list", params: { cursor } };
  const outcome = await runExchange(client, request.method, signal, (signal) =>
    client.request(request, ANY_RESULT, { signal }),
  );
  if (outcome.kind !== "result") throw outcome.error;
  const { tools, nextCursor } = isRecord(outcome.result) ? outcome.result : {};
  if (!Array.isArray(tools)) throw new Error("The MCP server's answer to tools/list has no list of tools.");
  return { tools, nextCursor: typeof nextCursor === "string" ? nextCursor : undefined };
}
