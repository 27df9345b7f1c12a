import { createToolbox, defineTool, trimHistory } from "converse-tools";
import { mcpTools } from "converse-tools/mcp";
import { tracing } from "converse-tools/otel";
import { z } from "zod";
import { call, NEWEST_CLAUDE, play, resultsIn, said, streamed, thought } from "../support/helpers.js";
import { startMcpServer } from "../support/mcp.js";
import { startTracer } from "../support/tracer.js";

test("MCP and zod tools, streaming, caching, tracing, trimming and a typed result work together for 40 steps", async () => {
  const { spans } = startTracer();
  const readPage = defineTool({
    name: "read_page",
    inputSchema: z.object({ page: z.number().int().min(0) }),
    strict: true,
    run: ({ page }) => `Page ${page}. `.repeat(300),
  });
  const toolbox = createToolbox([
    readPage,
    ...(await mcpTools(await startMcpServer("everything"), { prefix: "mcp.", needsApproval: false })),
  ]);
  const sum = toolbox.toolConfig.tools
    .map(({ toolSpec }) => toolSpec.name)
    .find((name) => name.includes("get-sum"));

  // The model keeps a running total, which it can read only from the newest result.
  function model({ messages }, step) {
    const total = step === 0 ? 0 : Number(/is (\d+)/.exec(said(resultsIn(messages).at(-1)))[1]);
    if (step === 39) return JSON.stringify({ total, pages: `${step}` });
    return [
      thought(`Step ${step}.`, `sig${step}`),
      call(`r${step}`, "read_page", { page: step }),
      call(`s${step}`, sum, { a: total, b: step }),
    ];
  }
  const { result, requests, refusals, eventsOf } = await play(streamed, model, {
    modelId: NEWEST_CLAUDE,
    system: "You add up pages.",
    toolbox,
    output: z.object({ total: z.number(), pages: z.string().transform(Number) }),
    cache: true,
    maxSteps: 40,
    middleware: [tracing(), trimHistory({ maxTokens: 20_000 })],
  });

  expect(refusals).toEqual([]);
  expect(result).toMatchObject({ status: "done", steps: 40, output: { total: 741, pages: 39 } });
  expect(JSON.stringify(result.messages).length / 4).toBeGreaterThan(20_000);
  for (const request of requests) {
    expect(JSON.stringify(request).length / 4).toBeLessThan(20_000);
    expect(request.messages.at(-1).content.at(-1)).toHaveProperty("cachePoint");
  }
  expect(eventsOf("reasoning")).toHaveLength(39);
  expect(spans()).toHaveLength(1 + 40 + 78);
});
