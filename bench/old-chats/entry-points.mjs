// The two ways into a stored chat. `ask` and `approve` give whether the model has answered.
import assert from "node:assert/strict";
import { createToolbox, defineTool, runConversation } from "#converse-tools";
import { chatResponse } from "#converse-tools/ai-sdk";
import { JSON_SCHEMAS } from "../workload/json-schemas.mjs";
import { MAX_TOKENS, MODEL_ID, SYSTEM } from "../workload/settings.mjs";
import { TOOLS } from "../workload/tools.mjs";
import { ANSWER_MARK } from "./model.mjs";
import { AT_TOKENS, STEP_COUNTS } from "./settings.mjs";

const tools = TOOLS.map((tool) => defineTool({ ...tool, inputSchema: JSON_SCHEMAS[tool.name] }));
const refund = defineTool({
  name: "refund",
  description: "Refunds an order.",
  inputSchema: JSON_SCHEMAS.get_order,
  needsApproval: true,
  run: async ({ id }) => `Order ${id} is refunded.`,
});

const OPTIONS = {
  modelId: MODEL_ID,
  system: SYSTEM,
  inferenceConfig: { maxTokens: MAX_TOKENS },
  toolbox: createToolbox([...tools, refund]),
  maxSteps: STEP_COUNTS.many + 1,
  compact: { atTokens: AT_TOKENS },
};

export const ENTRY_POINTS = {
  runConversation: {
    ask(chat, { promptId, text, image }) {
      const files = image ? [{ image: { format: "png", source: { bytes: image } } }] : [];
      return run({ ...chat, promptId, prompt: [...files, { text }] });
    },
    approve: (chat, _, { toolUseId }) => run({ ...chat, decisions: { [toolUseId]: { approved: true } } }),
  },
  chatResponse: {
    ask: (chat, question) => post(chat, [userMessage(question)]),
    approve: (chat, question, call) => post(chat, [userMessage(question), approvingMessage(call)]),
  },
};

async function run(options) {
  const { text = "" } = await runConversation({ ...OPTIONS, ...options });
  return text.startsWith(ANSWER_MARK);
}

async function post(chat, messages) {
  const errors = [];
  const response = await chatResponse(
    { id: "chat", trigger: "submit-message", messages },
    {
      ...OPTIONS,
      ...chat,
      showTools: true,
      userApproves: ["refund"],
      onError: (error) => errors.push(error),
    },
  );
  const stream = await response.text();
  assert.ifError(errors[0]);
  assert.equal(response.status, 200, stream);
  return stream.includes('"finishReason":"stop"');
}

function userMessage({ promptId, text, image }) {
  const url = image && `data:image/png;base64,${image.toString("base64")}`;
  const files = url ? [{ type: "file", mediaType: "image/png", url }] : [];
  return { id: promptId, role: "user", parts: [...files, { type: "text", text }] };
}

function approvingMessage({ toolUseId, name, input }) {
  const approval = { id: toolUseId, approved: true };
  const card = { type: `tool-${name}`, toolCallId: toolUseId, state: "approval-responded", input, approval };
  return { id: "answer", role: "assistant", parts: [{ type: "step-start" }, card] };
}
