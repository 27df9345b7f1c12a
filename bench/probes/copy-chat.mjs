import { open } from "node:fs/promises";
import { openDatabase } from "../old-chats/databases/index.mjs";
import { CONVERSATION_ID } from "../old-chats/settings.mjs";

/** Brings the chat in a database from the stage before up to this one. */
export default async function copyChat(_, { server, stage }) {
  const database = await openDatabase(server);
  if (stage.firstSeq === 0) await database.create();
  // An earlier stage's measured turns are no part of the chat.
  await database.cutBack(CONVERSATION_ID, stage.firstSeq);
  await database.copyIn(CONVERSATION_ID, entriesOf(stage));
  return {};
}

async function* entriesOf({ file, firstSeq }) {
  let seq = firstSeq;
  for await (const text of (await open(file)).readLines()) yield { seq: seq++, text };
}
