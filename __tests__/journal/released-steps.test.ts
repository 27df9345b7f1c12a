// Version 0.1.0 recorded these steps on the durable engine. They hold parallel, invalid, unknown, approved,
// refused and cut calls. An execution that is in flight during a deploy has some start of this list.
import { createToolbox } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import recorded from "../fixtures/durable-steps-v1.json";
import { endpoint, resultsIn, said, tool } from "../support/helpers.js";

const inputSchema = { type: "object", properties: { order: { type: "number" } }, required: ["order"] };
const replies = recorded.flatMap(({ value }) => value.response ?? []);
const label = ({ kind, name }) => `${kind} ${name}`;

/** Replays the first `finished` steps by position, as the engine does, and runs the rest. */
async function resumeAfter(finished) {
  const bedrock = await endpoint(({ messages }) => {
    const { output, stopReason } = replies[(messages.length - 1) / 2];
    return { content: output.message.content, stopReason };
  });
  const effects = [];
  const run = (_, { toolUseId }) => effects.push(toolUseId);
  const toolbox = createToolbox([
    tool("look", run, { inputSchema }),
    tool("pay", run, { inputSchema, needsApproval: true }),
  ]);

  const asked = [];
  async function operation(kind, name, work) {
    const position = asked.push({ kind, name }) - 1;
    const isReplayed = position < finished || kind === "waitForCallback";
    return structuredClone(isReplayed ? recorded[position].value : await work());
  }
  const durable = {
    step: (name, work) => operation("step", name, work),
    waitForCallback: (name) => operation("waitForCallback", name),
  };
  const options = { ...bedrock.options, toolbox, prompt: "Refund my orders.", onApproval() {} };
  const result = await runDurableConversation(durable, options);
  return { result, asked, effects, requests: bedrock.requests };
}

describe.each(recorded.map(({ name }, index) => [name, index + 1]))("after %s", (_, finished) => {
  test("the steps keep their names and their order", async () => {
    const { asked } = await resumeAfter(finished);
    expect(asked.map(label)).toEqual(recorded.map(label));
  });

  test("only the work that was left is done", async () => {
    const { effects, requests } = await resumeAfter(finished);
    const left = recorded.slice(finished).map(({ value }) => value);
    const callsLeft = left.flatMap(({ toolResult }) => toolResult ?? []);
    expect(effects.sort()).toEqual(
      callsLeft.filter(({ status }) => status === "success").map(({ toolUseId }) => toolUseId),
    );
    expect(requests).toHaveLength(left.filter(({ response }) => response).length);
  });
});

test("the recorded results, the refusal and the ending are all in the outcome", async () => {
  const { result } = await resumeAfter(recorded.length);
  const results = resultsIn(result.messages);
  expect(results).toEqual(expect.arrayContaining(recorded.flatMap(({ value }) => value.toolResult ?? [])));
  expect(said(results.find(({ toolUseId }) => toolUseId === "h"))).toMatch(/not approved.*too old/);
  expect(result.status).toBe("max_tokens");
});
