// The first core to write format version 2 wrote this fixture: an import, a regenerate, a refused prompt, an edit
// after a refund, and a pause with one of its two decisions. Never write it anew.
import logV2 from "../fixtures/log-v2.json";
import { assistant, call, image, result, user } from "../support/helpers.js";
import { APPROVED, chatOf } from "./chat.js";

test("a version 2 log opens whole", async () => {
  const note = { text: expect.stringContaining('refund {"order":17}') };
  expect(await (await chatOf(logV2)).load()).toMatchObject({
    state: "paused",
    messages: [
      user("See.", image()),
      assistant("Seen."),
      user("Look."),
      assistant(call("a", "look")),
      user(result("a", '"seen"')),
      assistant("Second answer."),
      user(note, "Pay both."),
      assistant(call("p1", "pay", { n: 1 }), call("p2", "pay", { n: 2 })),
    ],
    pending: [{ toolUseId: "p2", name: "pay", input: { n: 2 }, waitsFor: "approval" }],
    prompts: [{ index: 0 }, { promptId: "q1", index: 2 }, { promptId: "q4", index: 6 }],
  });
});

test("a version 2 log goes on with the decision that it kept", async () => {
  const chat = await chatOf(logV2);
  await chat.run(["Paid."], { decisions: { p2: APPROVED } });
  expect(chat.pay.run.mock.calls.map(([input]) => input)).toEqual([{ n: 7 }, { n: 2 }]);
});
