import { createToolbox, trimHistory } from "converse-tools";
import { z } from "zod";
import {
  BOTH_FORMS,
  call,
  expectSendable,
  NEWEST_CLAUDE,
  NOVA,
  opaqueArn,
  play,
  thought,
  tool,
} from "../support/helpers.js";

const output = z.object({ total: z.number().min(1), tags: z.string().transform((text) => text.split(",")) });
const [SENT, TYPED] = [
  { total: 5, tags: "a,b" },
  { total: 5, tags: ["a", "b"] },
];
const answer = (value) => (request) =>
  request.outputConfig?.textFormat
    ? JSON.stringify(value)
    : [{ text: "<thinking>So.</thinking>" }, call("f", "final_answer", value)];

describe.each(BOTH_FORMS)("%s", (_, run) => {
  describe.each([
    [NEWEST_CLAUDE, true],
    [NOVA, false],
  ])("on %s", (modelId, isNative) => {
    test.each([[[]], [[[call("a", "t")]]]])(
      "the answer is typed, nothing is forced, and the history goes on (%#)",
      async (steps) => {
        const toolbox = steps.length > 0 ? createToolbox([tool("t")]) : undefined;
        const { result, requests, eventsOf } = await play(run, [...steps, answer(SENT)], {
          modelId,
          output,
          toolbox,
        });
        expect(result).toMatchObject({ status: "done", output: TYPED });
        expect(requests.map((request) => [!!request.outputConfig, request.toolConfig?.toolChoice])).toEqual(
          requests.map(() => [isNative, undefined]),
        );
        expect(eventsOf("tool_call")).toHaveLength(steps.length);
        await expectSendable(result.messages, modelId);
      },
    );

    test("a wrong answer gets two corrections, which name the fault", async () => {
      const script = ["Five, I think.", answer({ ...SENT, total: 0 })];
      const corrected = await play(run, [...script, answer(SENT)], { modelId, output });
      expect(corrected.result).toMatchObject({ output: TYPED, steps: 3 });
      expect(corrected.requests[2].messages.at(-1).content[0].text).toContain("/total");
      const { error } = await play(run, [...script, answer({})], { modelId, output });
      expect(error.code).toBe("invalid_output");
      await expectSendable(error.messages, modelId);
      const goneOn = await play(run, [answer(SENT)], {
        modelId,
        output,
        messages: error.messages,
        prompt: undefined,
      });
      expect(goneOn.result.output).toEqual(TYPED);
    });

    test("a list is asked for inside an object", async () => {
      const list = { type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "integer" } } };
      expect(
        (await play(run, [answer({ result: [1, "2"] })], { modelId, output: list })).result.output,
      ).toEqual([1, 2]);
    });

    test("a cut answer is no output", async () => {
      const { result } = await play(run, [{ content: JSON.stringify(SENT), stopReason: "max_tokens" }], {
        modelId,
        output,
      });
      expect(result.status).toBe("max_tokens");
      expect(result).not.toHaveProperty("output");
    });
  });

  test("outputConfig has the strict form of the schema beside the caller's effort", async () => {
    const { requests } = await play(
      run,
      [[thought("Hm.", "sig"), { text: "```json\n" + JSON.stringify(SENT) + "\n```" }]],
      { output, outputConfig: { effort: "low" } },
    );
    const { effort, textFormat } = requests[0].outputConfig;
    expect([effort, requests.length]).toEqual(["low", 1]);
    expect(JSON.parse(textFormat.structure.jsonSchema.schema)).toMatchObject({
      additionalProperties: false,
      properties: { total: { description: "minimum: 1" } },
    });
  });

  test("a trim does not take a correction for the question", async () => {
    const wrong = "No JSON. ".repeat(400);
    const { requests } = await play(run, [wrong, wrong, answer(SENT)], {
      output,
      middleware: [trimHistory({ maxTokens: 2000 })],
    });
    expect(requests[2].messages[0].content[0]).toEqual({ text: "Hi." });
  });

  test("a model that refuses outputConfig gets the answer tool", async () => {
    const refusal = {
      error: { name: "ValidationException", message: "This model doesn't support the outputConfig field." },
    };
    expect(
      (await play(run, [refusal, answer(SENT)], { modelId: opaqueArn(), output })).result.output,
    ).toEqual(TYPED);
  });

  test("an answer given beside a call is not final", async () => {
    const script = [[call("f", "final_answer", { ...SENT, total: 9 }), call("a", "t")], answer(SENT)];
    expect(
      (await play(run, script, { modelId: NOVA, output, toolbox: createToolbox([tool("t")]) })).result.output,
    ).toEqual(TYPED);
  });

  test.each([[z.date()], [{ type: "strng" }]])(
    "an unusable schema is refused with nothing sent (%#)",
    async (output) => {
      const { error, requests } = await play(run, [], { output });
      expect([error.code, requests]).toEqual(["invalid_request", []]);
    },
  );
});
