/* global Request, Response */
import assert from "node:assert/strict";
import { DefaultChatTransport, isToolUIPart, readUIMessageStream } from "ai";
import { CHAT, promptFor, SCRIPTS } from "../workload/scripts.mjs";
import { activity, RESULT_MARK } from "../workload/tools.mjs";
import { timed } from "./timing.mjs";

const REPLIES = SCRIPTS.chat();

/** Later chats repeat the posts of the first, so that none of the page's work is timed. */
export default async function cpuPerPost(_, { route: id, chats }) {
  const { newRoute } = await import(`../routes/${id}.mjs`);
  const turns = await checkedChat(newRoute());

  const routes = Array.from({ length: chats }, newRoute);
  async function inEachChat(some) {
    for (const route of routes) await postAgain(route, some);
  }
  await inEachChat(turns.slice(0, CHAT.older));
  const { cpuMs } = await timed(() => inEachChat(turns.slice(CHAT.older)));
  assert.equal(activity.runs, (1 + chats) * CHAT.turns, "Not every tool ran exactly once.");
  return { postMs: cpuMs / (chats * (CHAT.turns - CHAT.older)) };
}

/** Vercel's ids are random, so only a response's length can be the same. */
async function postAgain(route, turns) {
  for (const { body, response } of turns)
    assert.equal((await post(route, body)).length, response.length, "The response is not the first chat's.");
}

async function checkedChat(route) {
  const turns = [];
  const messages = [];
  for (let turn = 0; turn < CHAT.turns; turn++) {
    const parts = [{ type: "text", text: promptFor("chat", true) }];
    messages.push({ id: `question-${turn}`, role: "user", parts });
    const body = JSON.stringify({ id: "chat", messages, trigger: "submit-message" });
    const response = await post(route, body);
    messages.push(await checkedAnswer(response, turn));
    turns.push({ body, response });
  }
  return turns;
}

async function post(route, body) {
  const response = await route(new Request("http://localhost/api/chat", { method: "POST", body }));
  return response.text();
}

/** The message that `useChat` draws from a response. */
async function checkedAnswer(response, turn) {
  const transport = new DefaultChatTransport({ fetch: async () => new Response(response) });
  const stream = await transport.sendMessages({ messages: [] });
  let message;
  for await (message of readUIMessageStream({ stream, terminateOnError: true }));

  const [step, answer] = REPLIES.slice(2 * turn);
  const texts = message.parts.filter(({ type }) => type === "text").map(({ text }) => text);
  assert.deepEqual(texts, [step.deltas.join(""), answer.deltas.join("")], "The text is not the script's.");
  const call = message.parts.find(isToolUIPart);
  assert.deepEqual([call.input, call.output.mark], [step.call.input, RESULT_MARK], "The call is not shown.");
  return message;
}
