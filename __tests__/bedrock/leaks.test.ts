import { MalformedReply } from "../../lib/bedrock/refusals/failures.js";
import { markersOf } from "../../lib/bedrock/families/leak-markers.js";
import { LeakFilter } from "../../lib/bedrock/families/leaks.js";
import { call, CLAUDE, LLAMA, NOVA, opaqueArn, thought } from "../support/helpers.js";

const QWEN = "qwen.qwen3-coder-30b-a3b-v1:0";
const KIMI = "moonshot.kimi-k2-thinking";
const DEEPSEEK = "deepseek.v3.2";
const CALL = call("id", "work");
const JSON_CALL = '{"type": "function", "name": "work", "parameters": {"a": 1}}';

const WRITTEN_CALLS = [
  [NOVA, "<tools>\n<__function=work>\n<__parameter=a>1</__parameter>\n</__function>\n</tools>"],
  [LLAMA, '<|python_tag|>{"name": "work", "parameters": {}}'],
  [LLAMA, '<function=work>{"a": 1}</function>'],
  [QWEN, '<tool_call>\n{"name": "work", "arguments": {}}\n</tool_call>'],
  [QWEN, "<function=work>\n<parameter=a>\n1\n</parameter>\n</function></tool_call>"],
  [KIMI, "<|tool_calls_section_begin|> <|tool_call_begin|> functions.work:0 <|tool_call_argument_begin|> {}"],
  [KIMI, "<|tool_call_end|><|tool_calls_section_end|>"],
  [DEEPSEEK, "<｜DSML｜function_calls"],
  [
    DEEPSEEK,
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="work"></｜DSML｜invoke></｜DSML｜function_calls>',
  ],
  [DEEPSEEK, "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>work\n```json\n{}\n```"],
  ["mistral.mistral-large-2407-v1:0", '[TOOL_CALLS][{"name": "work", "arguments": {}}]'],
  ["mistral.devstral-2-123b", "[TOOL_CALLS]work[ARGS]{}"],
  ["zai.glm-4.7", "<tool_call>work<arg_key>a</arg_key><arg_value>1</arg_value></tool_call>"],
  ["minimax.minimax-m2", '<minimax:tool_call>\n<invoke name="work">\n</invoke>\n</minimax:tool_call>'],
  [
    "openai.gpt-oss-120b-1:0",
    "<|start|>assistant<|channel|>commentary to=functions.work <|message|>{}<|call|>",
  ],
];

function open(modelId, options = {}) {
  const deltas = [];
  const filter = new LeakFilter(
    { markers: markersOf(modelId, options?.family), toolNames: ["work"], ...options },
    (delta) => deltas.push(delta),
  );
  const sent = (kind) => deltas.flatMap(({ type, delta }) => (type === kind ? delta : [])).join("");
  return { filter, sent };
}

/** The cleaned blocks, once streams in pieces of every size have given the same blocks and their text. */
function cleaned(modelId, blocks, { isCut = false, ...options } = {}) {
  const content = blocks.map((block) => (typeof block === "string" ? { text: block } : block));
  const whole = open(modelId, options).filter.finish(content, isCut);
  const text = content.map((block) => block.text).join("");
  for (let size = 1; size <= text.length; size++) {
    const { filter, sent } = open(modelId, options);
    for (let at = 0; at < text.length; at += size)
      filter.push({ type: "text", delta: text.slice(at, at + size) });
    expect(filter.finish(content, isCut)).toEqual(whole);
    expect(sent("text")).toBe(whole.map((block) => block.text).join(""));
    expect(sent("reasoning")).toBe(whole.map((block) => block.reasoningContent?.reasoningText.text).join(""));
  }
  return whole;
}

describe("thoughts", () => {
  test.each([
    [NOVA, "\n<thinking> Easy. </thinking>\n\nFour."],
    [QWEN, "<think>Easy.</think>Four."],
    ["openai.gpt-oss-120b-1:0", "<reasoning>Easy.</reasoning>Four."],
  ])("a leading thought of %s becomes reasoning", (modelId, text) => {
    expect(cleaned(modelId, [text])).toEqual([thought("Easy."), { text: "Four." }]);
  });

  test("thoughts before a call leave no blank text", () => {
    const blocks = ["<thinking>One.</thinking>\n<think", "ing>Two.</thinking>\n", CALL];
    expect(cleaned(NOVA, blocks)).toEqual([thought("One."), thought("Two."), CALL]);
  });

  test("a thought that was cut short is reasoning", () => {
    expect(cleaned(NOVA, ["<thinking>First I"], { isCut: true })).toEqual([thought("First I")]);
  });

  test("a family that the caller names has its tags behind an ARN", () => {
    expect(cleaned(opaqueArn(), ["<thinking>Hm.</thinking>"], { family: "nova" })).toEqual([thought("Hm.")]);
  });
});

describe("calls written as text", () => {
  test.each([...WRITTEN_CALLS, [LLAMA, JSON_CALL]])(
    "%s writing %j is malformed, and unsent",
    (modelId, text) => {
      for (const id of [modelId, opaqueArn()]) {
        const { filter, sent } = open(id);
        for (const delta of `\n${text}`) filter.push({ type: "text", delta });
        expect(() => filter.finish([{ text: `\n${text}` }], false)).toThrow(MalformedReply);
        expect(sent("text")).toBe("");
      }
    },
  );

  test.each(WRITTEN_CALLS)("beside a good call of %s, %j is only removed", (modelId, text) => {
    expect(cleaned(modelId, [`I will look.\n${text}`, CALL])).toEqual([{ text: "I will look.\n" }, CALL]);
  });

  test("a marker that is all the text leaves no blank block", () => {
    expect(cleaned(DEEPSEEK, ["\n\n<｜DSML｜function_calls", CALL])).toEqual([CALL]);
  });

  test("the text after a copy of the call is kept", () => {
    const blocks = ["Wait. <tool_call>work", "</tool_call>Nearly there.", CALL];
    expect(cleaned(QWEN, blocks)).toEqual([{ text: "Wait. " }, { text: "Nearly there." }, CALL]);
  });
});

test.each(
  [
    ["a tag inside an answer", NOVA, "Write <thinking>this</thinking> first."],
    ["a thought that never closes", NOVA, " <thinking>It is four."],
    ["Claude's tags", CLAUDE, "<thinking>Hm.</thinking><function=work>"],
    ["a thought behind an ARN", opaqueArn(), "<thinking>Hm.</thinking>Four."],
    ["an answer in XML", opaqueArn(), "<function>\nwork\n</function>"],
    ["a marker in backticks", QWEN, "Write `<function=work>` there."],
    ["a marker in a fence", QWEN, "So:\n```xml\n<function=work>\n</function>\n```"],
    ["a marker in a sentence", KIMI, "The <|tool_call_begin|> token opens a call."],
    ["a call of a tool that was not offered", QWEN, '<tool_call>\n{"name": "other"}\n</tool_call>'],
    ["JSON that describes a tool", LLAMA, '{"name": "work", "description": "Works."}'],
    ["JSON that the caller asked for", LLAMA, JSON_CALL, { expectsJson: true }],
    ["a marker when no tool was offered", DEEPSEEK, "<｜DSML｜function_calls", { toolNames: [] }],
  ].map(([what, modelId, text, options]) => ({ what, modelId, text, options })),
)("$what stays the answer", ({ modelId, text, options }) => {
  expect(cleaned(modelId, [text], options)).toEqual([{ text }]);
});

test("only the text that may be a marker is held back", () => {
  const { filter, sent } = open(QWEN);
  filter.push({ type: "text", delta: "If a < b, <tool" });
  expect(sent("text")).toBe("If a < b, ");
});
