import { createToolbox, loadTranscript, memoryStore, streamConversation } from "converse-tools";
import { BOTH_FORMS, call, delay, endpoint, never, resultsIn, tool } from "../support/helpers.js";
import { aroundAppend, held, setClock, storedChat } from "./chat.js";

const holdsAnswer = (entry) => JSON.stringify(entry).includes("Refunded.");

describe.each(BOTH_FORMS)("%s", (_, form) => {
  /** The answer's append lands unheard, and the store is down from then on. */
  function failingAtAnswer() {
    const store = memoryStore();
    let isDown = false;
    const failing =
      (work) =>
      async (...args) => {
        if (!isDown) {
          const given = await work(...args);
          isDown = holdsAnswer(args);
          if (!isDown) return given;
        }
        throw new Error("down");
      };
    return storedChat({ load: failing(store.load), append: failing(store.append) });
  }
  const script = [[call("a", "refund")], "Refunded."];
  const soon = () => ({ getRemainingTimeInMillis: () => 3000 });

  test("an answer whose save is in doubt is given with a warning", async () => {
    const { result } = await failingAtAnswer().run(script, { prompt: "Refund.", deadline: soon() }, form);
    expect(result).toMatchObject({ text: "Refunded.", warnings: [{ code: "not_saved" }] });
  });

  test("with a promptId it is an error, since calling again is safe", async () => {
    const options = { prompt: "Refund.", promptId: "q", deadline: soon() };
    expect((await failingAtAnswer().run(script, options, form)).error.code).toBe("unavailable");
  });
});

test("results that keep coming are saved as they come", async () => {
  const chat = storedChat();
  let saved;
  const work = tool("work", async ({ last }) => {
    await delay(15);
    if (last) saved = resultsIn((await chat.load()).messages).length;
  });
  const calls = Array.from({ length: 80 }, (_, index) => call(`c${index}`, "work", { last: index === 79 }));
  await chat.run([calls, "Done."], { prompt: "Go.", toolbox: createToolbox([work], { concurrency: 1 }) });
  expect(saved).toBeGreaterThan(68);
});

test.each([
  ["before its tool has run", () => never(), "not_run"],
  ["after its tool has run", (_, next) => next().then(never), "unknown"],
])("a tool hook that hangs %s does not keep the lease once the reader has left", async (_, hook, outcome) => {
  const chat = storedChat();
  const { options } = await endpoint([[call("a", "look")]]);
  const stream = streamConversation({
    ...options,
    ...chat.options,
    prompt: "Go.",
    middleware: [{ tool: hook }],
  });
  for await (const event of stream) {
    if (event.type !== "tool_call") continue;
    await delay(50);
    break;
  }
  const { state, exchanges } = await loadTranscript(chat.store, "c");
  expect([state, exchanges[0].replies[0].calls[0].result.outcome]).toEqual(["unfinished", outcome]);
});

test("a store that hangs at the first save gives an error in seconds", async () => {
  const chat = storedChat(aroundAppend(memoryStore(), never));
  const { error, requests } = await chat.run(["Hello."], {
    prompt: "Hi.",
    signal: AbortSignal.timeout(20_000),
  });
  expect([error.message, requests]).toEqual([expect.stringMatching(/store failed: It timed out/), []]);
});

test("a dead writer whose clock was an hour ahead does not keep the chat for that hour", async () => {
  const chat = storedChat();
  const now = Date.now();
  setClock(now + 3_600_000);
  const reply = held("Never.");
  void chat.run([reply.wait], { prompt: "Hi." });
  await reply.reached;
  setClock(now + 120_000);
  expect((await chat.run(["Hello."], { prompt: "Hello?" })).result.text).toBe("Hello.");
});
