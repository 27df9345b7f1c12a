// Your loop and your switch, on a stream.
import { ConverseStreamCommand, type Message } from "@aws-sdk/client-bedrock-runtime";
import { collectReply, repairMessages, runTools } from "converse-tools";
import { calculate, getCurrentDatetime } from "./functions.js";
import { runSample } from "./support/model.js";
import { sumAndDay } from "./support/scripts.js";
import { toolbox } from "./tools.js";

function runTool(name: string, input: Record<string, unknown>) {
  console.log(`> ${name} ${JSON.stringify(input)}`);
  switch (name) {
    case "get_current_datetime":
      return getCurrentDatetime(input);
    case "calculate":
      return calculate(input);
    default:
      throw new Error(`Unknown tool name: ${name}`);
  }
}

runSample(sumAndDay, async ({ client, modelId, question }) => {
  console.log(question);
  const request = { modelId, toolConfig: toolbox.toolConfig, inferenceConfig: { maxTokens: 1024 } };
  const messages: Message[] = [{ role: "user", content: [{ text: question }] }];

  for (let step = 0; step < 10; step++) {
    const stream = await client.send(
      new ConverseStreamCommand({ ...request, messages: repairMessages(messages) }),
    );
    // If the stream breaks, this rejects, so no tool runs on half a call.
    const response = await collectReply(stream, {
      onDelta: ({ type, delta }) => type === "text" && process.stdout.write(delta),
    });
    const isWhole = response.stopReason === "end_turn" || response.stopReason === "tool_use";
    console.log(isWhole ? "" : ` [${response.stopReason}]`);

    const results = await runTools(response, runTool);
    if (results.length === 0) return;
    for (const { toolResult } of results) console.log(`< ${toolResult.content[0]?.text}`);
    messages.push(
      { role: "assistant", content: response.output?.message?.content },
      { role: "user", content: results },
    );
  }
  throw new Error("The model gave no answer in 10 steps.");
});
