// Release 0.2.0 wrote both fixtures. Never write them anew.
import { createToolbox, loadTranscript, parseMessages } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import { filesOf, textOf } from "../bedrock/refusals/chat.js";
import steps from "../fixtures/durable-steps-0.2.0.json";
import logs from "../fixtures/logs-0.2.0.json";
import { callsIn, endpoint, resultsIn, said } from "../support/helpers.js";
import { APPROVED, chatOf, setClock, storedChat, textsIn } from "./chat.js";

const GUESSED_AT = 1798891611450;
const HOUR_MS = 3_600_000;
const messagesOf = (name) => parseMessages(JSON.stringify(logs[name].messages));
const sizesIn = (request) => filesOf(request).map(({ source }) => source.bytes.length);
const exchangesIn = async (name) =>
  (await loadTranscript((await chatOf(logs[name].entries)).store, "c")).exchanges;

/** The one request that the next question takes. */
async function goOn(name, time = GUESSED_AT + 120_000) {
  setClock(time);
  const chat = await chatOf(logs[name].entries);
  const { result, requests } = await chat.run(["Indeed."], { prompt: "Really?", cache: false });
  expect(result.status).toBe("done");
  expect(requests).toHaveLength(1);
  return { chat, result, request: requests[0] };
}

describe.each([
  ["refusedFile", { q1: "answered", q2: "answered" }],
  ["unknownRefusal", { q1: "answered", q2: "answered" }],
  ["overflow", { q1: "answered", q2: "answered", q3: "answered" }],
  ["cutResult", { q1: "answered" }],
  ["edit", { q2: "answered" }],
  ["refusedEdit", { q1: "answered" }],
  ["regenerate", { q1: "answered" }],
  ["stoppedReply", { q1: "unfinished" }],
  ["editedInput", { q1: "answered" }],
  ["halfDecided", { q1: "paused" }],
])("the log %s", (name, states) => {
  test("it opens whole", async () => {
    const { state, messages } = await (await chatOf(logs[name].entries)).load();
    expect({ state, messages }).toEqual({ state: logs[name].state, messages: messagesOf(name) });
    expect((await exchangesIn(name)).map(({ promptId, state }) => [promptId, state])).toEqual(
      Object.entries(states),
    );
  });

  test("it takes a new question, runs nothing again, and opens again", async () => {
    const { chat, result } = await goOn(name);
    expect(textsIn(result.messages)).toEqual([...textsIn(messagesOf(name)), "Really?", "Indeed."]);
    expect((await chat.load()).messages).toEqual(result.messages);
    for (const { run } of [chat.look, chat.refund, chat.pay]) expect(run).not.toHaveBeenCalled();
  });
});

test("a file that was refused stays out for good, and the other one is sent", async () => {
  expect(sizesIn((await goOn("refusedFile", GUESSED_AT + 48 * HOUR_MS)).request)).toEqual([3]);
});

test("a guess holds within its hour", async () => {
  const { request } = await goOn("unknownRefusal");
  expect([sizesIn(request), callsIn(request.messages)]).toEqual([[], []]);
});

test("a guess ends after its hour", async () => {
  const { request, result } = await goOn("unknownRefusal", GUESSED_AT + HOUR_MS + 1000);
  expect(request.messages.slice(0, -1)).toEqual(messagesOf("unknownRefusal"));
  expect(result.warnings).toEqual([]);
});

test("what an overflow left out stays out, and the model is told of the refund in it", async () => {
  const text = textOf((await goOn("overflow")).request);
  expect(text).not.toMatch(/a{100}|x{100}/);
  expect(text).toMatch(/Refund it\.[^]*refund \{"order":17\}/);
});

test("a result that was cut stays cut", async () => {
  const { length } = said(resultsIn((await goOn("cutResult")).request.messages)[0]);
  expect(length).toBeGreaterThan(800);
  expect(length).toBeLessThan(1200);
});

test("the note of an edit goes to the model, and is not in the transcript", async () => {
  expect(textOf((await goOn("edit")).request)).toContain('refund {"order":17}');
  expect((await exchangesIn("edit"))[0].question).toEqual([{ text: "Money back." }]);
});

test("a stopped reply is there to read, and the model answers without it", async () => {
  expect((await exchangesIn("stoppedReply"))[0].stoppedText).toBe("Once upon a time");
  const { messages } = await (await chatOf(logs.stoppedReply.entries)).run(["A story."]);
  expect(textsIn(messages)).toEqual(["Tell a story.", "A story."]);
});

test("an edited input is the one in the transcript, and in the note of a later edit", async () => {
  expect((await exchangesIn("editedInput"))[0].replies[0].calls).toMatchObject([
    { input: { cents: 50 }, result: { content: [{ text: '"paid"' }] } },
  ]);
  const chat = await chatOf(logs.editedInput.entries);
  const { requests } = await chat.run(["Fine."], { replace: "q1", prompt: "Never mind." });
  expect(textOf(requests[0])).toContain('pay {"cents":50}');
});

test("a half-decided turn needs only its other decision", async () => {
  const chat = await chatOf(logs.halfDecided.entries);
  expect((await chat.load()).pending.map(({ toolUseId }) => toolUseId)).toEqual(["p2"]);
  const { result } = await chat.run(["Paid."], { decisions: { p2: APPROVED } });
  expect(result.status).toBe("done");
  expect(chat.pay.run.mock.calls.map(([input]) => input)).toEqual([{ n: 1 }, { n: 2 }]);
  expect(chat.look.run).toHaveBeenCalledTimes(1);
});

test("a durable execution that is halfway goes on, and runs nothing again", async () => {
  const bedrock = await endpoint(["All done."]);
  const { look, refund, pay } = storedChat();
  const asked = [];
  async function operation(kind, name, work) {
    const position = asked.push(`${kind} ${name}`) - 1;
    return structuredClone(position < steps.length ? steps[position].value : await work());
  }
  const durable = {
    step: (name, work) => operation("step", name, work),
    waitForCallback: (name) => operation("waitForCallback", name),
  };
  const result = await runDurableConversation(durable, {
    ...bedrock.options,
    toolbox: createToolbox([look, refund, pay]),
    prompt: "Refund and pay.",
    onApproval() {},
  });

  expect(asked).toEqual([...steps.map(({ kind, name }) => `${kind} ${name}`), "step model-3"]);
  expect(result).toMatchObject({ status: "done", text: "All done." });
  for (const { run } of [look, refund, pay]) expect(run).not.toHaveBeenCalled();
  expect(bedrock.requests).toHaveLength(1);
  expect(textOf(bedrock.requests[0])).toMatch(/Shot\.[^]*refunded[^]*paid[^]*\{"cents":50\}/);
});
