import { createToolbox, defineTool, memoryStore } from "converse-tools";
import { BOTH_FORMS, call, play, resultsIn, said, tool } from "../support/helpers.js";

const YES = { approved: true };
const inputSchema = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
const PAY = call("p", "pay", { amount: 900 });
const LOCATE = call("x", "locate");
const LOOK = call("l", "look");

const external = (name, rest?) =>
  defineTool({ name, inputSchema: { type: "object" }, external: true, ...rest });
const waitsIn = ({ pending }) => pending.map(({ toolUseId, waitsFor }) => `${toolUseId} ${waitsFor}`);

describe.each(BOTH_FORMS)("%s", (_, run) => {
  describe.each([
    ["with no store", false],
    ["with a store", true],
  ])("%s", (_, hasStore) => {
    let pay, look, toolbox, home;
    beforeEach(() => {
      pay = tool("pay", () => "paid", { inputSchema, needsApproval: true });
      look = tool("look");
      const externals = [
        external("locate"),
        external("count", { inputSchema }),
        external("sign", { needsApproval: true }),
      ];
      toolbox = createToolbox([pay, look, ...externals], { maxResultChars: 1000 });
      home = hasStore ? { store: memoryStore(), conversationId: "c" } : {};
    });
    const paid = () => pay.run.mock.calls.map(([{ amount }]) => amount);

    async function converse(script, options?) {
      const outcome = await play(run, script, { toolbox, ...home, ...options });
      if (!hasStore) home = { messages: outcome.messages };
      return outcome;
    }
    const pause = async (...turn) => (await converse([turn])).result;
    const decide = (decisions, options?) => converse(["Done."], { prompt: undefined, decisions, ...options });

    describe("an external tool", () => {
      test("pauses the turn, with nothing run", async () => {
        expect(await pause(LOOK, LOCATE)).toMatchObject({
          status: "needs_results",
          pending: [{ toolUseId: "x", name: "locate", input: {}, waitsFor: "result" }],
        });
        expect(look.run).not.toHaveBeenCalled();
      });

      test("beside a gated call gives needs_approval, and both are pending", async () => {
        const paused = await pause(LOCATE, PAY);
        expect(paused.status).toBe("needs_approval");
        expect(waitsIn(paused)).toEqual(["x result", "p approval"]);
      });

      test("that needs no approval still waits for its result", async () => {
        toolbox = createToolbox([external("locate", { needsApproval: false })]);
        const { result } = await converse([[LOCATE], "Done."]);
        expect(result.status).toBe("needs_results");
      });

      test("waits for no one if its input is invalid", async () => {
        const { result } = await converse([[call("x", "count")], "Done."]);
        expect(result.status).toBe("done");
      });

      test.each([[{ city: "Oslo" }], [null], [false], [0], [""]])(
        "takes the result %j, written like a tool's own",
        async (result) => {
          look.run.mockReturnValue(result);
          await pause(LOOK, LOCATE);
          const [own, supplied] = resultsIn((await decide({ x: { result } })).messages);
          expect(supplied).toEqual({ ...own, toolUseId: "x" });
        },
      );

      test("has a long result cut", async () => {
        await pause(LOCATE);
        const { messages } = await decide({ x: { result: "long ".repeat(5000) } });
        expect(said(resultsIn(messages)[0]).length).toBeLessThan(1500);
      });

      test("takes an error", async () => {
        await pause(LOCATE);
        const { eventsOf } = await decide({ x: { error: "No signal." } });
        expect(eventsOf("tool_result")).toMatchObject([
          { status: "error", outcome: "failed", content: [{ text: expect.stringContaining("No signal.") }] },
        ]);
      });

      test("may be declined", async () => {
        await pause(LOCATE);
        const { messages } = await decide({ x: { approved: false, reason: "private" } });
        expect(said(resultsIn(messages)[0])).toMatch(/did not run.*private/);
      });

      test("has its result pass through tool hooks", async () => {
        const mask = async (call, next) => {
          const { toolResult } = await next(call);
          const text = said(toolResult).replace("Oslo", "***");
          return { toolResult: { ...toolResult, content: [{ text }] } };
        };
        await pause(LOCATE);
        const { messages } = await decide({ x: { result: "Oslo" } }, { middleware: [{ tool: mask }] });
        expect(resultsIn(messages).map(said)).toEqual(['"***"']);
      });

      test("may be answered on the spot by an approval hook", async () => {
        const approval = async (calls, next) => ({ ...(await next(calls)), decisions: { x: { result: 7 } } });
        const { messages } = await converse([[LOCATE], "Done."], { middleware: [{ approval }] });
        expect(resultsIn(messages).map(said)).toEqual(["7"]);
      });

      test("that is gated waits for approval, and then for its result", async () => {
        expect(waitsIn(await pause(call("s", "sign")))).toEqual(["s approval"]);
        expect(waitsIn((await decide({ s: YES })).result)).toEqual(["s result"]);
        const { messages } = await decide({ s: { result: "signed" } });
        expect(resultsIn(messages).map(said)).toEqual(['"signed"']);
      });
    });

    describe("edited input", () => {
      const edit = (amount) => ({ p: { approved: true, input: { amount } } });
      beforeEach(() => pause(PAY));

      test("runs in place of the model's, after the same validation", async () => {
        await decide(edit("450"));
        expect(paid()).toEqual([450]);
      });

      test("is what tool hooks see", async () => {
        const hook = jest.fn((call, next) => next(call));
        await decide(edit(450), { middleware: [{ tool: hook }] });
        expect(hook.mock.calls.map(([{ input }]) => input)).toEqual([{ amount: 450 }]);
      });

      test("is told to the model in the result, and the model's call stays as it was made", async () => {
        const { messages } = await decide(edit(450));
        expect(said(resultsIn(messages)[0])).toContain("450");
        expect(messages[1].content).toEqual([PAY]);
      });

      test("is told to the model when the tool fails too", async () => {
        pay.run.mockRejectedValue(new Error("Broken."));
        expect(said(resultsIn((await decide(edit(450))).messages)[0])).toContain("450");
      });

      test("is refused if invalid, and the turn stays paused", async () => {
        expect((await decide(edit("lots"))).error.code).toBe("invalid_request");
        await decide(edit(450));
        expect(paid()).toEqual([450]);
      });
    });

    test("an approval may have a reason", async () => {
      await pause(PAY);
      await decide({ p: { approved: true, reason: "known customer" } });
      expect(paid()).toEqual([900]);
    });

    test("a refusal tells the model why, and the calls beside it run", async () => {
      await pause(PAY, LOOK);
      const { messages } = await decide({ p: { approved: false, reason: "too much" } });
      expect(resultsIn(messages).map(said)).toEqual([expect.stringMatching(/did not run.*too much/), '"ok"']);
    });

    test.each([
      [{ p: { result: "paid" } }],
      [{ p: { error: "Broken." } }],
      [{ l: { result: "seen" } }],
      [{ p: { approved: true, amount: 1 } }],
      [{ p: { approved: false, input: { amount: 1 } } }],
      [{ p: { approved: "yes" } }],
      [{ p: {} }],
      [{ x: { result: 1, error: "Broken." } }],
      [{ x: { approved: true, result: 1 } }],
    ])("the decisions %j are refused, and the turn stays paused", async (wrong) => {
      const right = { p: YES, x: { result: 1 } };
      await pause(PAY, LOCATE, LOOK);
      expect((await decide({ ...right, ...wrong })).error?.code).toBe("invalid_request");
      expect(paid()).toEqual([]);
      await decide(right);
      expect(paid()).toEqual([900]);
    });

    test("nothing runs while any call still waits", async () => {
      await pause(PAY, LOCATE, LOOK);
      const { result } = await decide({ p: YES });
      expect(waitsIn(result)).toEqual(hasStore ? ["x result"] : ["p approval", "x result"]);
      expect(paid()).toEqual([]);
      expect(look.run).not.toHaveBeenCalled();
    });

    if (!hasStore) return;

    test("decisions are kept, and the turn runs once it has them all", async () => {
      await pause(PAY, LOCATE);
      expect((await decide({ p: { approved: true, input: { amount: 450 } } })).result.status).toBe(
        "needs_results",
      );
      await decide({ x: { result: 1 } });
      expect(paid()).toEqual([450]);
    });

    test("a refusal replaces an approval whose call has not started", async () => {
      await pause(PAY, LOCATE);
      await decide({ p: YES });
      const { result } = await decide({ p: { approved: false }, x: { result: 1 } });
      expect(result.status).toBe("done");
      expect(paid()).toEqual([]);
    });

    test("a result cannot stand in for the approval that its call still waits for", async () => {
      await pause(call("s", "sign"));
      const { messages } = await decide({ s: { result: "signed" } });
      expect(resultsIn(messages)).toEqual([]);
    });

    test("a supplied result is not lost when a prompt overtakes its turn", async () => {
      await pause(PAY, LOCATE);
      await decide({ x: { result: "Oslo" } });
      const { messages } = await converse(["Fine."], { prompt: "Never mind." });
      expect(resultsIn(messages).map(said)).toEqual([expect.stringMatching(/did not run/), '"Oslo"']);
    });
  });
});

test("outside a conversation, a call to an external tool gets an error result", async () => {
  const [{ toolResult }] = await createToolbox([external("locate")]).runTools([LOCATE]);
  expect(said(toolResult)).toMatch(/did not run/);
});
