import { loadTranscript } from "converse-tools";
import { storedChat, textsIn } from "../journal/chat.js";
import { call } from "../support/helpers.js";

const FAILURES = [
  ["a 403", () => ({ error: "AccessDeniedException" })],
  ["a refusal", () => ({ error: "ValidationException" })],
  ["a guardrail's block", () => ({ content: "Sorry.", stopReason: "guardrail_intervened" })],
];
const EDIT = { replace: "q1", prompt: "Money back.", promptId: "q3" };

async function chatWithRefund() {
  const chat = storedChat();
  await chat.run([[call("r", "refund", { order: 17 })], "Refunded."], {
    prompt: "Refund it.",
    promptId: "q1",
  });
  await chat.run(["Goodbye."], { prompt: "Bye.", promptId: "q2" });
  return chat;
}

describe.each(FAILURES)("an edit of the first question that meets %s", (_, fail) => {
  test("the chat is as it was, and goes on from there", async () => {
    const chat = await chatWithRefund();
    const read = async () => [await chat.load(), await loadTranscript(chat.store, "c")];
    const before = await read();
    await chat.run(fail, EDIT);
    expect(await read()).toEqual(before);

    const { requests } = await chat.run(["Yes."], { prompt: "Still there?" });
    expect(textsIn(requests[0].messages)).toEqual([
      "Refund it.",
      "Refunded.",
      "Bye.",
      "Goodbye.",
      "Still there?",
    ]);
  });

  test("the same edit can be sent again", async () => {
    const chat = await chatWithRefund();
    await chat.run(fail, EDIT);
    const { messages } = await chat.run(["It was refunded already."], EDIT);
    expect(textsIn(messages)).toEqual([
      expect.stringContaining('refund {"order":17}'),
      "Money back.",
      "It was refunded already.",
    ]);
  });
});
