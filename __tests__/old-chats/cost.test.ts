import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadConversation, loadMessages, memoryStore, runConversation } from "converse-tools";
import { filesOf, invalid } from "../bedrock/refusals/chat.js";
import { APPROVED } from "../journal/chat.js";
import { page } from "../long-runs/agent.js";
import { afterTest, call, callsIn, endpoint, image, largeTest, runScript } from "../support/helpers.js";
import { ANSWER, mean, releasedLog, sizeOf, snapshotsIn, startChat, storeWith, sum } from "./chat.js";
import { fileStore } from "./file-store.js";

const meanOf = (runs, count) => mean(runs.map((run) => run[count]));
const totalOf = (runs, count) => sum(runs.map((run) => run[count]));
const wireSizeOf = ({ messages }) =>
  JSON.stringify(messages, (key, value) =>
    key === "source" ? "x".repeat((value.bytes.length * 4) / 3) : value,
  ).length;
const meanSent = (runs) => mean(runs.map(({ requests }) => wireSizeOf(requests.at(-1))));

largeTest("a turn of a chat with images reads about what it sends, however old the chat is", async () => {
  const chat = await startChat(memoryStore(), { compact: { atTokens: 8000 } });
  const turns = await chat.talk(0, 240, (n) =>
    n % 20 === 0 ? { prompt: [{ text: `Photo ${n}.` }, image(30_000)] } : {},
  );
  const [early, late] = [turns.slice(40, 100), turns.slice(180)];
  expect(meanOf(late, "read")).toBeLessThan(3 * meanSent(late));
  expect(meanOf(late, "read")).toBeLessThan(1.5 * meanOf(early, "read"));
  expect(totalOf(turns, "snapshots")).toBeLessThanOrEqual(totalOf(turns, "written"));
  expect(filesOf({ messages: await loadMessages(chat.store, "c") })).toHaveLength(12);
});

largeTest("one long question that is resumed many times reads no more at the end than early on", async () => {
  const chat = await startChat(memoryStore(), { maxSteps: 4 });
  const runs = [];
  for (let n = 0; n < 240; n += 4) {
    const steps = [n, n + 1, n + 2, n + 3].map((step) => [call(`c${step}`, "look", { text: page(step) })]);
    runs.push(await chat.run(n === 0 ? { prompt: "Audit the ledger." } : {}, steps));
  }
  const [early, late] = [runs.slice(10, 25), runs.slice(45)];
  expect(new Set(runs.map(({ result }) => result.status))).toEqual(new Set(["max_steps"]));
  expect(meanOf(late, "read")).toBeLessThan(1.5 * meanOf(early, "read"));
  expect(totalOf(runs, "snapshots")).toBeLessThanOrEqual(totalOf(runs, "written"));

  const { result, requests } = await chat.run({});
  expect(result.text).toBe(ANSWER);
  expect(JSON.stringify(requests.at(-1).messages)).toContain("Audit the ledger.");
  expect(chat.look.run).toHaveBeenCalledTimes(240);
  expect(callsIn(await loadMessages(chat.store, "c"))).toHaveLength(240);
});

largeTest(
  "after twelve refused uploads of 9 MB, a process with a 256 MB heap answers without reading them",
  async () => {
    const folder = mkdtempSync(join(tmpdir(), "uploads-"));
    afterTest(() => rmSync(folder, { recursive: true }));
    const store = fileStore(folder);
    const bedrock = await endpoint((request) =>
      filesOf(request).length > 0 ? invalid("Could not process image") : "Hello to you.",
    );
    const chat = { ...bedrock.options, store, conversationId: "c" };
    await runConversation({ ...chat, prompt: "Good morning." });
    for (let n = 0; n < 12; n++) {
      const prompt = [{ text: `Upload ${n}.` }, ...[0, 1, 2].map((k) => image(3_000_000 + 3 * n + k))];
      await expect(runConversation({ ...chat, prompt })).rejects.toMatchObject({ code: "invalid_request" });
      bedrock.requests.length = 0;
    }

    const { stdout } = await runScript("__tests__/old-chats/say-hello.ts", {
      args: [bedrock.url, folder],
      env: { NODE_OPTIONS: "--max-old-space-size=256" },
    });
    const { text, read } = JSON.parse(stdout);
    expect(text).toBe("Hello to you.");
    expect(read).toBeLessThan(5000);
    expect(bedrock.requests.map(({ messages }) => messages.length)).toEqual([3]);
  },
  120_000,
);

describe("of 150 approvals of one turn that are decided one by one", () => {
  let deciding;
  async function decideAll() {
    const chat = await startChat(memoryStore(), { compact: undefined });
    const ids = Array.from({ length: 150 }, (_, n) => `pay${n}`);
    await chat.ask("q", [ids.map((id, n) => call(id, "pay", { n }))]);
    const runs = [];
    for (const id of ids) {
      const { result, read, written, snapshots } = await chat.run({ decisions: { [id]: APPROVED } });
      const [waiting, paid] = [result.pending?.length ?? 0, chat.pay.run.mock.calls.length];
      runs.push({ waiting, paid, read, written, snapshots });
    }
    return { runs, early: runs.slice(0, 25), late: runs.slice(-26, -1) };
  }
  const decided = () => (deciding ??= decideAll());

  test("the last starts all the calls, and the late ones write what the early ones do", async () => {
    const { runs, early, late } = await decided();
    expect(runs).toMatchObject(runs.map((_, n) => ({ waiting: 149 - n, paid: n === 149 ? 150 : 0 })));
    expect(meanOf(late, "written")).toBeLessThan(1.25 * meanOf(early, "written"));
    expect(totalOf(runs, "snapshots")).toBeLessThanOrEqual(totalOf(runs, "written"));
  }, 180_000);

  test("the late ones read no more than twice what the early ones do", async () => {
    const { early, late } = await decided();
    expect(meanOf(late, "read")).toBeLessThan(2 * meanOf(early, "read"));
  });
});

largeTest.each([1, 2])(
  "a version %i log of 2,000 turns opens whole, and is cheap from its first compaction on",
  async (version) => {
    const entries = releasedLog(version, 2000, ANSWER.slice(0, 600));
    const chat = await startChat(await storeWith(entries), { compact: { atTokens: 8000 } });
    const before = await loadConversation(chat.store, "c");
    expect([before.state, before.messages.length, before.prompts.length]).toEqual(["answered", 4000, 2000]);

    const [first, ...later] = await chat.talk(2000, 2020);
    expect(first.result.warnings).toContainEqual(expect.objectContaining({ code: "history_shortened" }));
    expect(await snapshotsIn(chat.store)).not.toEqual([]);
    expect(Math.max(...later.map(({ read }) => read))).toBeLessThan(sizeOf(entries) / 10);

    const after = await loadConversation(chat.store, "c");
    expect(after.messages.slice(0, 4000)).toEqual(before.messages);
    expect(after.prompts.slice(0, 2000)).toEqual(before.prompts);
    const { promptId } = before.prompts[1000];
    expect(await chat.exchanges({ last: 2, before: promptId })).toMatchObject([
      { question: [{ text: "About q998." }] },
      { question: [{ text: "About q999." }] },
    ]);
    expect((await chat.run({ promptId })).result.text).toBe(ANSWER.slice(0, 600));
  },
);

test("a turn reads a version 1 log once before its first compaction", async () => {
  const chat = await startChat(await storeWith(releasedLog(1, 50)), { compact: false });
  await chat.ask("first");
  const logBytes = sizeOf(await chat.store.load("c"));
  expect((await chat.ask("second")).read).toBeLessThan(1.1 * logBytes);
});
