// The same tools on Anthropic's Messages API.
import type Anthropic from "@anthropic-ai/sdk";
import { toMessagesToolbox } from "converse-tools/anthropic";
import { runMessagesSample } from "./support/messages-model.js";
import { toolbox } from "./tools.js";

const { tools, runTools } = toMessagesToolbox(toolbox);

runMessagesSample(async (client, model) => {
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: "What is 10 + 10, and 30 + 30?" }];

  for (let step = 0; step < 10; step++) {
    const reply = await client.messages.create({ model, max_tokens: 1024, tools, messages });
    const results = await runTools(reply);
    for (const block of reply.content) {
      if (block.type === "text") console.log(block.text);
      if (block.type === "tool_use") console.log(`> ${block.name} ${JSON.stringify(block.input)}`);
    }
    if (results.length === 0) return;

    for (const { content } of results) console.log("<", content);
    messages.push({ role: "assistant", content: reply.content }, { role: "user", content: results });
  }
  throw new Error("The model gave no answer in 10 steps.");
});
