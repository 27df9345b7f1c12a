// The first core to write format version 3 wrote this fixture: an image that was refused, a refund, an edit of the
// first question that failed and was undone, a call with an edited input, and a pause. Never write it anew.
import { loadTranscript } from "converse-tools";
import { filesOf } from "../bedrock/refusals/chat.js";
import logV3 from "../fixtures/log-v3.json";
import { assistant, call, image, result, user } from "../support/helpers.js";
import { APPROVED, chatOf } from "./chat.js";

test("a version 3 log opens whole", async () => {
  const chat = await chatOf(logV3);
  expect(await chat.load()).toMatchObject({
    state: "paused",
    messages: [
      user("See.", image()),
      assistant("Seen."),
      user("Refund it."),
      assistant(call("r", "refund", { order: 17 })),
      user(result("r", '"refunded"')),
      assistant("Refunded."),
      user("Pay."),
      assistant(call("p1", "pay", { n: 1 })),
      user({ toolResult: { toolUseId: "p1", status: "success" } }),
      assistant(call("p2", "pay", { n: 2 })),
    ],
    pending: [{ toolUseId: "p2", name: "pay", input: { n: 2 }, waitsFor: "approval" }],
    prompts: [
      { promptId: "q1", index: 0 },
      { promptId: "q2", index: 2 },
      { promptId: "q4", index: 6 },
    ],
  });
  const { exchanges } = await loadTranscript(chat.store, "c");
  expect(exchanges[2].replies[0].calls[0].input).toEqual({ n: 7 });
});

test("a version 3 log goes on without the image that was refused", async () => {
  const chat = await chatOf(logV3);
  const { result, requests } = await chat.run(["Paid."], { decisions: { p2: APPROVED } });
  expect(chat.pay.run.mock.calls.map(([input]) => input)).toEqual([{ n: 2 }]);
  expect(requests.map(filesOf)).toEqual([[]]);
  expect(result.warnings.map(({ code }) => code)).toEqual(["file_left_out"]);
});

test.each([
  ["a change", { type: "teleport" }],
  [
    "an omission's form",
    { type: "omit", omissions: [{ from: 0, form: "teleport", why: "refused", since: 1 }] },
  ],
])("a reader refuses %s that it does not know, and nothing is run, sent or written", async (_, change) => {
  const entry = {
    version: 3,
    seq: logV3.length,
    after: logV3.at(-1).writer,
    writer: "later",
    changes: [change],
  };
  const chat = await chatOf([...logV3, entry]);
  const refusal = { code: "invalid_request", message: expect.stringMatching(/"teleport".*Upgrade/) };
  await expect(chat.load()).rejects.toMatchObject(refusal);

  const { error, requests } = await chat.run(["Paid."], { decisions: { p2: APPROVED } });
  expect(error).toMatchObject(refusal);
  expect(requests).toEqual([]);
  expect(chat.pay.run).not.toHaveBeenCalled();
  expect(await chat.entries()).toHaveLength(logV3.length + 1);
});
