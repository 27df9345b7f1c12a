import { createToolbox } from "converse-tools";
import { BOTH_FORMS, call, CLAUDE, LLAMA, NOVA, play, streamed, thought, tool } from "../support/helpers.js";

const textOf = (events) => events.map(({ delta }) => delta).join("");

test.each([1, 3, 100])("in chunks of %i, Nova's thoughts are reasoning and not text", async (chunkSize) => {
  const script = [{ content: "<thinking>Hm.</thinking>\nIt is 4.", chunkSize }];
  const { result, eventsOf } = await play(streamed, script, { modelId: NOVA });
  expect(result.text).toBe("It is 4.");
  expect(textOf(eventsOf("text"))).toBe("It is 4.");
  expect(textOf(eventsOf("reasoning"))).toBe("Hm.");
});

describe.each(BOTH_FORMS)("%s", (_, run) => {
  const toolbox = createToolbox([tool("work")]);

  test("Nova's answer has no thoughts in it", async () => {
    const { result } = await play(run, ["<thinking>Hm.</thinking>It is 4."], { modelId: NOVA });
    expect(result.text).toBe("It is 4.");
  });

  test.each([
    [LLAMA, '{"type": "function", "name": "work", "parameters": {}}'],
    ["qwen.qwen3-32b-v1:0", '<tool_call>\n{"name": "work", "arguments": {}}\n</tool_call>'],
  ])("a call that %s writes as text is asked for again", async (modelId, leaked) => {
    const { result, eventsOf } = await play(run, [leaked, [call("a", "work")], "Done."], {
      modelId,
      toolbox,
    });
    expect(result).toMatchObject({ text: "Done.", steps: 2 });
    expect(JSON.stringify([result.messages, eventsOf("text")])).not.toMatch(/parameters|arguments/);
  });

  const invoke = '<invoke name="work">\n<parameter name="id">1</parameter>\n</invoke>';

  test.each([
    [CLAUDE, { content: invoke, stopReason: "tool_use" }],
    [CLAUDE, { content: "<ns:invoke name='work'></ns:invoke>", stopReason: "tool_use" }],
    [NOVA, invoke],
    [LLAMA, '<tool_call>{"name": "work", "arguments": {}}</tool_call>'],
    ["openai.gpt-oss-120b-1:0", [thought("I will look. <function=work>{}</function>")]],
    ["acme.unknown-v1", '{"name": "work", "parameters": {}}'],
  ])("any family's call in the text or reasoning of %s is asked for again", async (modelId, reply) => {
    const { result } = await play(run, [reply, "Done."], { modelId, toolbox });
    expect(result).toMatchObject({ text: "Done.", steps: 1 });
  });

  test.each([
    [CLAUDE, invoke],
    [NOVA, invoke.replace("work", "other")],
    [NOVA, `It looks like this:\n\`\`\`\n${invoke}\n\`\`\``],
  ])("%s may write about calls: %j", async (modelId, text) => {
    expect((await play(run, [text], { modelId, toolbox })).result.text).toBe(text);
  });

  test("a stray marker beside a good call is only removed", async () => {
    const script = [[{ text: "Looking.<|tool_calls_section_begin|>" }, call("a", "work")], "Done."];
    const { messages } = await play(run, script, { modelId: "moonshot.kimi-k2-thinking", toolbox });
    expect(messages[1].content).toEqual([{ text: "Looking." }, call("a", "work")]);
  });
});
