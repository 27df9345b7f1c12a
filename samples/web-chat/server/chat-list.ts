// Each customer's chats. A store cannot list its conversations, so they have a table of their own.
import type { ChatSummary } from "./api-types.js";
import type { Database } from "./database.js";

const MAX_TITLE_CHARS = 80;

export type ChatList = ReturnType<typeof chatList>;

export function chatList(database: Database) {
  /** A chat keeps its first words as its title. */
  async function add(customerId: string, chatId: string, words: string): Promise<void> {
    const title =
      words
        .replace(/[\s\p{Cc}]+/gu, " ")
        .trim()
        .slice(0, MAX_TITLE_CHARS) || "Attachment";
    await database.query("INSERT INTO chats VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [
      customerId,
      chatId,
      title,
    ]);
  }

  async function of(customerId: string): Promise<ChatSummary[]> {
    const { rows } = await database.query<ChatSummary>(
      `SELECT chat_id AS "chatId", title FROM chats WHERE customer_id = $1 ORDER BY started_at DESC`,
      [customerId],
    );
    return rows;
  }

  /** The length of the conversation's log, by which a page can tell cheaply that it is up to date. */
  async function revisionOf(conversationId: string): Promise<number> {
    const { rows } = await database.query<{ revision: number }>(
      "SELECT coalesce(max(seq) + 1, 0) AS revision FROM log WHERE id = $1",
      [conversationId],
    );
    return rows[0]!.revision;
  }

  return { add, of, revisionOf };
}
