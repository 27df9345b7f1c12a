import { createToolbox, memoryStore } from "converse-tools";
import { z } from "zod";
import { BOTH_FORMS, call, play, resultsIn, said, tool } from "../support/helpers.js";

const decisions = { a: { approved: true } };
const paying = [[call("a", "pay", { order: 17 })], "Done."];

/** `rate.now` is what the schema reads each time that it is used. */
function shop(schemaFor, rest = {}) {
  const rate = { now: 900 };
  const pay = tool("pay", () => "paid", { inputSchema: schemaFor(rate), needsApproval: true, ...rest });
  return { rate, toolbox: createToolbox([pay]), paid: () => pay.run.mock.calls.map(([input]) => input) };
}
const withDefault = (rate) => z.object({ order: z.number(), cents: z.number().default(() => rate.now) });
const withTransform = (rate) => z.object({ order: z.number().transform((order) => order * rate.now) });

describe.each(BOTH_FORMS)("%s", (_, run) => {
  describe.each([
    ["a store", () => ({ store: memoryStore(), conversationId: "c" })],
    ["no store", () => ({})],
  ])("with %s", (_, keeping) => {
    async function approveLater({ rate, toolbox }) {
      const options = { toolbox, ...keeping() };
      const { result } = await play(run, paying, options);
      rate.now = 90_000;
      const history = options.store ? {} : { messages: JSON.parse(JSON.stringify(result.messages)) };
      const resumed = await play(run, ["Done."], { ...options, ...history, prompt: undefined, decisions });
      return { shown: result.pending[0].input, ...resumed };
    }

    test("a call runs on the default that its approver saw", async () => {
      const { paid, ...rest } = shop(withDefault);
      const { shown, messages } = await approveLater(rest);
      expect([shown, ...paid()]).toEqual(Array(2).fill({ order: 17, cents: 900 }));
      expect(messages[1].content).toEqual(paying[0]);
    });

    test("a transform that changed nothing at first does not run on another value later", async () => {
      const { paid, ...rest } = shop((rate) =>
        z.object({ order: z.number().transform((n) => (n * rate.now) / 900) }),
      );
      await approveLater(rest);
      expect(paid()).toEqual([]);
    });

    test("a call whose input can no longer be what its approver saw does not run", async () => {
      const { paid, ...rest } = shop(withTransform);
      const { messages } = await approveLater(rest);
      expect(paid()).toEqual([]);
      expect(said(resultsIn(messages)[0])).toMatch(/did not run/);
    });
  });

  test("a hook's approval holds for the input that the hook saw", async () => {
    const { rate, toolbox, paid } = shop(withDefault);
    async function approval(_, next) {
      const { pending } = await next();
      rate.now = 90_000;
      return { pending, decisions };
    }
    await play(run, paying, { toolbox, middleware: [{ approval }] });
    expect(paid()).toEqual([{ order: 17, cents: 900 }]);
  });

  test("so does the verdict of needsApproval", async () => {
    const needsApproval = ({ cents }) => ((rate.now = 90_000), cents > 1000);
    const { rate, toolbox, paid } = shop(withDefault, { needsApproval });
    await play(run, paying, { toolbox });
    expect(paid()).toEqual([{ order: 17, cents: 900 }]);
  });
});
