import { createToolbox, memoryStore, runTools, toolContent } from "converse-tools";
import {
  blocksIn,
  BOTH_FORMS,
  call,
  document,
  opaqueArn,
  play,
  resultsIn,
  said,
  tool,
} from "../support/helpers.js";

const output = { type: "object", properties: { total: { type: "number" } }, additionalProperties: false };
const ANSWER = '{"total":1}';
const giving = (...blocks) => createToolbox([tool("fetch", () => toolContent(blocks))]);
const fetching = (id) => [call(id, "fetch")];
const documentsIn = ({ messages }) =>
  blocksIn(messages)
    .flatMap((block) => block.toolResult?.content ?? block)
    .filter((block) => block.document);
const refusingPdfs = (request) => {
  if (request.messages.length === 1) return fetching("a");
  const error = { name: "ValidationException", message: "The PDF specified was not valid." };
  return documentsIn(request).length > 0 ? { error } : ANSWER;
};
const inS3 = {
  document: { name: "bill", format: "pdf", source: { s3Location: { uri: "s3://bills/1.pdf" } } },
};
const cited = { document: { ...document("bill").document, citations: { enabled: true } } };

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test.each([
    ["that Bedrock refuses", document("bill")],
    ["that is empty", { document: { name: "bill", format: "pdf", source: { bytes: new Uint8Array() } } }],
    ["that the model cannot reach", inS3],
  ])(
    "with output, a document %s leaves no answer, also on a second try, and the chat goes on",
    async (_, file) => {
      const options = {
        toolbox: giving(file),
        output,
        store: memoryStore(),
        conversationId: "c",
        promptId: "q1",
      };
      for (let tries = 0; tries < 2; tries++) {
        const { error, messages } = await play(run, refusingPdfs, options);
        expect(error.code).toBe("incomplete_input");
        expect(JSON.stringify(messages)).not.toContain("total");
      }
      const { result } = await play(run, refusingPdfs, { ...options, promptId: "q2", prompt: "Guess." });
      expect(result.output).toEqual({ total: 1 });
    },
  );

  test.each([[{ output, failOn: [] }], [{}]])("with %j it only warns", async (options) => {
    const { result } = await play(run, refusingPdfs, { toolbox: giving(document("bill")), ...options });
    expect(result).toMatchObject({ status: "done", warnings: [{ code: "file_left_out" }] });
  });

  test("a document that the model saw before newer ones pushed it out is no fault", async () => {
    const script = [..."abcdef"].map(fetching).concat(ANSWER);
    const { result } = await play(run, script, { toolbox: giving(document("bill")), output });
    expect(result).toMatchObject({
      status: "done",
      warnings: [{ code: "file_left_out" }, { code: "history_shortened" }],
    });
  });

  test("a result that is cut gives a warning, which failOn turns into an error before the model is asked", async () => {
    const toolbox = createToolbox([tool("fetch", () => "x".repeat(160_000))]);
    const script = [fetching("a"), "Done."];
    expect((await play(run, script, { toolbox })).result.warnings).toMatchObject([{ code: "result_cut" }]);
    const { error, requests } = await play(run, script, { toolbox, failOn: ["result_cut"] });
    expect([error.code, requests.length]).toEqual(["incomplete_input", 1]);
    const again = { toolbox, failOn: ["result_cut"], messages: error.messages, prompt: undefined };
    expect((await play(run, ["Done."], again)).error.code).toBe("incomplete_input");
  });

  test("Claude and the caller are told that a tool's document in S3 was left out", async () => {
    const { result, requests } = await play(run, [fetching("a"), "Done."], { toolbox: giving(inS3) });
    expect(said(resultsIn(requests[1].messages)[0])).toMatch(/"bill" is left out/);
    expect(result.warnings).toMatchObject([{ code: "file_left_out" }]);
  });

  test("so they are where an ARN hides Claude", async () => {
    const modelId = opaqueArn();
    const models = { [modelId]: "us.anthropic.claude-sonnet-4-6" };
    const { result, requests } = await play(
      run,
      [fetching("a"), "Done."],
      { modelId, toolbox: giving(inS3) },
      { models },
    );
    expect(documentsIn(requests.at(-1))).toEqual([]);
    expect(result.warnings).toMatchObject([{ code: "file_left_out" }]);
  });

  test("a tool's document with citations on still reaches the model", async () => {
    const { result, requests } = await play(run, [fetching("a"), "Done."], { toolbox: giving(cited) });
    expect(documentsIn(requests.at(-1))).toEqual([cited]);
    expect(result.warnings).toEqual([]);
  });

  test("citations beside output cost only the native output", async () => {
    const prompt = [{ text: "Add it up." }, cited];
    const { result, requests } = await play(run, [ANSWER], { prompt, output, cache: true });
    expect(requests.map(({ outputConfig }) => Boolean(outputConfig))).toEqual([true, false]);
    expect(blocksIn(requests[1].messages).some((block) => block.cachePoint)).toBe(true);
    expect(result).toMatchObject({ output: { total: 1 }, warnings: [] });
  });
});

test.each([
  ["a value", () => "x".repeat(200)],
  ["blocks", () => toolContent([{ text: "x".repeat(200) }])],
  ["an error", () => Promise.reject(new Error("x".repeat(200)))],
])("runTools warns when it cuts %s", async (_, runTool) => {
  const onWarning = jest.fn();
  await runTools(fetching("a"), runTool, { maxResultChars: 150, onWarning });
  expect(onWarning.mock.calls).toMatchObject([[{ code: "result_cut" }]]);
});
