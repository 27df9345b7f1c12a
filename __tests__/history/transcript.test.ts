import { loadTranscript } from "converse-tools";
import logV2 from "../fixtures/log-v2.json";
import pausedV1 from "../fixtures/paused-turn-v1.json";

const transcriptOf = (entries) => loadTranscript({ load: async () => entries }, "c");

test("each call is with its result, its edit or what it waits for, and notes are left out", async () => {
  const { state, exchanges } = await transcriptOf(logV2);
  expect(state).toBe("paused");
  expect(exchanges).toMatchObject([
    { state: "answered", replies: [{ content: [{ text: "Seen." }] }] },
    {
      promptId: "q1",
      replies: [{ calls: [{ name: "look", result: { status: "success" } }] }, { calls: [] }],
    },
    {
      question: [{ text: "Pay both." }],
      state: "paused",
      replies: [
        {
          calls: [
            { input: { n: 7 }, askedFor: ["approval"], waitsFor: undefined },
            { input: { n: 2 }, askedFor: ["approval"], waitsFor: "approval" },
          ],
        },
      ],
    },
  ]);
});

test("the open calls of a version 1 log wait for approval", async () => {
  const { exchanges } = await transcriptOf(pausedV1);
  expect(exchanges.at(-1).replies.at(-1).calls[0].waitsFor).toBe("approval");
});

test("a stopped text stands until a reply takes its place", async () => {
  const question = { type: "question", content: [{ text: "A story." }], promptId: "q", at: 1 };
  const logOf = (...changes) => [
    { version: 2, seq: 0, writer: "a", changes: [question, { type: "stopped", text: "Once" }, ...changes] },
  ];
  const reply = { type: "reply", content: [{ text: "No." }], stopReason: "end_turn", state: "whole" };
  expect((await transcriptOf(logOf())).exchanges[0].stoppedText).toBe("Once");
  expect((await transcriptOf(logOf(reply))).exchanges[0].stoppedText).toBeUndefined();
});
