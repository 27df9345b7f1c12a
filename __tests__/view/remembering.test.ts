import { createToolbox, trimHistory } from "converse-tools";
import { textOf } from "../bedrock/refusals/chat.js";
import { APPROVED } from "../journal/chat.js";
import { call, callsIn, never, resultsIn, said, tool } from "../support/helpers.js";
import { accept, BOTH_HISTORIES, chatWith, contextOf, sent, times } from "./chat.js";

/** Each row gives a chat whose requests hold about this many characters at most. */
const BOTH_LIMITS = [
  ["after an overflow", (chars, settings) => chatWith({ ...settings, compact: false }, contextOf(chars))],
  [
    "under trimHistory",
    (chars, settings) =>
      chatWith({ ...settings, middleware: [trimHistory({ maxTokens: chars / 3 })] }, accept),
  ],
];

const steps = (count, name, input = () => ({}), prefix = name) =>
  times(count, (index) => [call(`${prefix}${index}`, name, input(index))]);

describe.each(BOTH_HISTORIES)("%s", (_, history) => {
  describe.each(BOTH_LIMITS)("%s", (_, chatWithin) => {
    test("the task and a later aside are in every request of a long run", async () => {
      const toolbox = createToolbox([tool("look", () => "x".repeat(20_000))]);
      const { ask } = await chatWithin(90_000, { ...history(), toolbox });
      await ask("Port the parser.", steps(5, "look"), { maxSteps: 5 });
      const { ending, requests } = await ask("btw use tabs", steps(60, "look", undefined, "more"), {
        maxSteps: 61,
      });
      expect(ending).toBe("done");
      expect(requests.length).toBeGreaterThan(60);
      expect(requests.findIndex((request) => !/Port the parser[^]*btw use tabs/.test(textOf(request)))).toBe(
        -1,
      );
    });

    test("a run of long inputs finishes, and the model still knows of its payment", async () => {
      const pay = tool("pay", () => "paid");
      const { ask } = await chatWithin(15_000, {
        ...history(),
        toolbox: createToolbox([pay, tool("write")]),
      });
      const text = "x".repeat(4000);
      const { ending, codes, requests } = await ask("Pay, then write.", [
        [call("p", "pay", { invoice: "INV-4711", text })],
        ...steps(11, "write", () => ({ text })),
      ]);
      expect(ending).toBe("done");
      expect(codes).toContain("history_shortened");
      for (const request of requests.slice(1)) expect(sent(request)).toMatch(/pay.{1,60}INV-4711/);
      expect(pay.run).toHaveBeenCalledTimes(1);
    });

    test("approved calls and those of unknown outcome are the last to be only counted", async () => {
      const toolbox = createToolbox([
        tool("look"),
        tool("pay", () => "paid", { needsApproval: true }),
        tool("ship", never, { timeoutMs: 5 }),
      ]);
      const { ask } = await chatWithin(6000, { ...history(), toolbox, maxSteps: 100 });
      await ask("Pay and ship.", [[call("p", "pay", { cents: 900 })]]);
      const { ending, last } = await ask(
        undefined,
        [[call("s", "ship", { order: 17 })], ...steps(70, "look", (page) => ({ page, of: "x".repeat(80) }))],
        { decisions: { p: APPROVED } },
      );
      expect(ending).toBe("done");
      expect(textOf(last)).toContain('pay {"cents":900} (outcome: success)');
      expect(textOf(last)).toContain('ship {"order":17} (outcome: unknown)');

      const counted = Number(/Only counted: look ×(\d+)/.exec(textOf(last))[1]);
      const listed = textOf(last).match(/^- look /gm) ?? [];
      expect(counted + listed.length + callsIn(last.messages).length).toBe(70);
    });

    test("a call that copies a placeholder does not run, and the model can try again", async () => {
      const write = tool("write");
      const { ask } = await chatWithin(9000, { ...history(), toolbox: createToolbox([write]) });
      const { last } = await ask(
        "Write.",
        steps(4, "write", () => ({ text: "x".repeat(4000) })),
      );
      const { input } = callsIn(last.messages)[0];
      expect(input.text).toMatch(/cleared/);

      write.run.mockClear();
      const { outcome } = await ask("Again.", [
        [call("copy", "write", input)],
        [call("real", "write", { text: "x" })],
      ]);
      expect(write.run.mock.calls.map(([given]) => given)).toEqual([{ text: "x" }]);
      expect(said(resultsIn(outcome.messages).at(-2))).toMatch(/not run/);
    });
  });

  test.each([
    "[This result was cleared to save room.]",
    "Start. [Characters 10 to 90 of 100 are not shown. To read them, call read_result.] End.",
  ])("nobody is asked to approve a call that holds %j deep in its input", async (text) => {
    const write = tool("write", undefined, { needsApproval: true });
    const { ask } = await chatWith({ ...history(), toolbox: createToolbox([write]) });
    const { ending } = await ask("Write.", [[call("w", "write", { files: [{ text }] })]]);
    expect(ending).toBe("done");
    expect(write.run).not.toHaveBeenCalled();
  });
});
