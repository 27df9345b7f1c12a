import { setTimeout as sleep } from "node:timers/promises";
import type { ConverseStreamOutput, ConverseStreamResponse } from "@aws-sdk/client-bedrock-runtime";
import { startLocalBedrock } from "converse-tools/testing";
import { respond } from "./script.js";

/** The script on loopback, slowed to a model's pace so that there is a stream to watch and to stop. */
export async function startScriptedModel(
  beforeEvent: (event: ConverseStreamOutput) => Promise<void> = () => sleep(30),
) {
  const bedrock = await startLocalBedrock((request) => ({ content: respond(request), chunkSize: 5 }));

  async function* slowly(events: AsyncIterable<ConverseStreamOutput>) {
    for await (const event of events) {
      await beforeEvent(event);
      yield event;
    }
  }
  bedrock.client.middlewareStack.add((next) => async (args) => {
    const result = await next(args);
    const output = result.output as Partial<ConverseStreamResponse>;
    if (output.stream) output.stream = slowly(output.stream);
    return result;
  });

  const modelId = "us.anthropic.claude-haiku-4-5-20251001-v1:0";
  return { client: bedrock.client, modelId, requests: bedrock.requests, close: () => bedrock.close() };
}
