// Your loop, your switch.
import { ConverseCommand, type Message } from "@aws-sdk/client-bedrock-runtime";
import { repairMessages, runTools } from "converse-tools";
import { calculate, getCurrentDatetime } from "./functions.js";
import { runSample } from "./support/model.js";
import { sums } from "./support/scripts.js";
import { toolbox } from "./tools.js";

function runTool(name: string, input: Record<string, unknown>) {
  switch (name) {
    case "get_current_datetime":
      return getCurrentDatetime(input);
    case "calculate":
      return calculate(input);
    default:
      throw new Error(`Unknown tool name: ${name}`);
  }
}

runSample(sums, async ({ client, modelId, question }) => {
  console.log(question);
  const request = { modelId, toolConfig: toolbox.toolConfig, inferenceConfig: { maxTokens: 1024 } };
  const messages: Message[] = [{ role: "user", content: [{ text: question }] }];

  for (let step = 0; step < 10; step++) {
    const response = await client.send(
      new ConverseCommand({ ...request, messages: repairMessages(messages) }),
    );
    const results = await runTools(response, runTool);
    const parts = response.output?.message?.content ?? [];
    if (results.length === 0) {
      const ending = response.stopReason === "end_turn" ? "" : ` [${response.stopReason}]`;
      return console.log(parts.map(({ text }) => text).join("") + ending);
    }

    parts
      .flatMap(({ toolUse }) => toolUse ?? [])
      .forEach(({ name, input }, index) => {
        console.log(`> ${name} ${JSON.stringify(input)}\n< ${results[index]?.toolResult.content[0]?.text}`);
      });
    messages.push({ role: "assistant", content: parts }, { role: "user", content: results });
  }
  throw new Error("The model gave no answer in 10 steps.");
});
