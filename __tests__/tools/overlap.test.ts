import { createToolbox } from "converse-tools";
import { BOTH_FORMS, call, never, play, resultsIn, said, tool } from "../support/helpers.js";

const turn = [call("a", "first"), call("b", "second")];
const heedsSignal = (_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject));

describe.each([
  ["runTools", async (toolbox) => (await toolbox.runTools(turn)).map(({ toolResult }) => toolResult)],
  ...BOTH_FORMS.map(([name, run]) => [
    name,
    async (toolbox) => resultsIn((await play(run, [turn, "Done."], { toolbox })).messages),
  ]),
])("%s", (_, answer) => {
  test.each([
    [{ sequential: true }, {}],
    [{}, { sequential: true }],
  ])("a call %j that timed out and still runs keeps a later one %j from starting", async (one, other) => {
    const second = tool("second", () => "ok", other);
    const results = await answer(createToolbox([tool("first", never, { timeoutMs: 10, ...one }), second]));
    expect(results.map(said)).toEqual([
      expect.stringMatching(/timed out/),
      expect.stringMatching(/did not run.*still running/),
    ]);
    expect(second.run).not.toHaveBeenCalled();
  });

  test("one that stops when it times out does not", async () => {
    const first = tool("first", heedsSignal, { timeoutMs: 10, sequential: true });
    const results = await answer(createToolbox([first, tool("second")]));
    expect(results.map(({ status }) => status)).toEqual(["error", "success"]);
  });
});
