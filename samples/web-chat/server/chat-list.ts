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

  return { add, of };
}
