import { loadConversation } from "converse-tools";
import { textOf } from "../bedrock/refusals/chat.js";
import { runScript } from "../support/helpers.js";
import { ANSWER, idsOf, releasedLog, sizeOf, snapshotsIn, startChat, storeWith } from "./chat.js";

/**
 * Has another process take a turn and die in its snapshot. `url` leads it to the store's database, and `settled` waits
 * until that has finished with what the process sent.
 */
export async function expectNothingLostWhenKilled(store, url, moment, settled = async () => {}) {
  const entries = releasedLog(2, 12, ANSWER.repeat(25));
  const chat = await startChat(await storeWith(entries, store), { compact: { atTokens: 40_000 } });
  const before = await chat.exchanges();
  await expect(
    runScript("__tests__/old-chats/killed-snapshot.ts", { args: [moment, chat.bedrock.url, url] }),
  ).rejects.toMatchObject({ signal: "SIGKILL" });

  await settled();
  const snapshotsLeft = (await snapshotsIn(store)).length;
  expect((await loadConversation(store, "c", { last: 0 })).state).toBe("answered");
  expect(await chat.exchanges()).toMatchObject([
    ...before,
    { promptId: "killed", replies: [{ content: [{ text: ANSWER }] }] },
  ]);
  expect(textOf((await chat.ask("next")).requests.at(-1))).toMatch(/4711[^]*Last words[^]*About next/);
  expect((await chat.ask("last")).read).toBeLessThan(sizeOf(entries) / 2);
  expect(idsOf(await chat.exchanges())).toEqual([...idsOf(before), "killed", "next", "last"]);
  return { snapshotsLeft };
}
