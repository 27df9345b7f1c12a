// For a longer run: LONG_STEPS=3000 npx jest many-steps
import { createToolbox, runConversation } from "converse-tools";
import { call, endpoint, largeTest } from "../support/helpers.js";
import { isSummary, page, SUMMARY, TASK } from "./agent.js";

const STEPS = Number(process.env.LONG_STEPS ?? 300);

largeTest(
  "a very long run finishes with only maxSteps set, and its task is in every request",
  async () => {
    const seen = { steps: 0, summaries: 0, refusals: 0, withoutTask: 0 };
    const bedrock = await endpoint(
      (request) => {
        seen.refusals += bedrock.refusals().length;
        bedrock.requests.length = 0;
        if (!JSON.stringify(request.messages[0]).includes(TASK)) seen.withoutTask++;
        if (isSummary(request)) return (seen.summaries++, SUMMARY);
        const n = ++seen.steps;
        return n < STEPS ? [{ text: "Reading on. ".repeat(100) }, call(`c${n}`, "read", { n })] : "Done.";
      },
      { contextTokens: 200_000 },
    );
    const read = { name: "read", inputSchema: { type: "object" }, run: ({ n }) => page(n).repeat(8) };
    const result = await runConversation({
      client: bedrock.client,
      modelId: "us.anthropic.claude-haiku-4-5-20251001-v1:0",
      toolbox: createToolbox([read]),
      prompt: TASK,
      maxSteps: STEPS,
    });

    expect([result.text, result.steps, result.messages.length]).toEqual(["Done.", STEPS, 2 * STEPS]);
    expect(seen).toMatchObject({ refusals: 0, withoutTask: 0 });
    expect(seen.summaries).toBeGreaterThan(0);
    expect(seen.summaries).toBeLessThan(STEPS / 100);
  },
  60_000 + STEPS * 200,
);
