// The refunds that a manager has been asked for, each with what the customer had said and shown by then.
import type { ConversationStore } from "converse-tools";
import { loadChat } from "converse-tools/ai-sdk";
import type { Database } from "./database.js";
import type { Chat, RefundInput } from "./tools.js";

const QUESTIONS_KEPT = 3;
const COLUMNS = `id, customer_id AS "customerId", conversation_id AS "conversationId", tool_use_id AS "toolUseId",
  input, words, photo_count AS "photoCount", decided_at IS NOT NULL AS "isDecided", closed_as AS "closedAs"`;

/** The ways for a request to end. */
export type Closure = "paid" | "declined" | "failed" | "withdrawn";

export interface RefundRequest extends Chat {
  id: number;
  toolUseId: string;
  input: RefundInput;
  words: string[];
  photoCount: number;
  isDecided: boolean;
  closedAs: Closure | null;
}

interface Photo {
  mediaType: string;
  /** A base64 data URL. */
  url: string;
}

export type RefundRequests = ReturnType<typeof refundRequests>;

export function refundRequests(database: Database, store: ConversationStore) {
  async function evidenceIn(conversationId: string) {
    const messages = await loadChat(store, conversationId, { last: QUESTIONS_KEPT });
    const said = messages.flatMap(({ role, parts }) =>
      role === "user" ? parts : parts.flatMap((part) => (part.type === "steering-message" ? part.parts : [])),
    );
    const words: string[] = [];
    const photos: Photo[] = [];
    for (const part of said) {
      if (part.type === "text") words.push(part.text);
      if (part.type !== "file") continue;
      if (part.mediaType.startsWith("image/")) photos.push(part);
      else words.push(`(Attached ${part.filename ?? "a file"})`);
    }
    return { words, photos };
  }

  async function file({ customerId, conversationId }: Chat, toolUseId: string, input: RefundInput) {
    const { words, photos } = await evidenceIn(conversationId);
    const asJson = [input, words, photos].map((value) => JSON.stringify(value));
    await database.query(
      `INSERT INTO refund_requests (customer_id, conversation_id, tool_use_id, input, words, photos, photo_count)
       VALUES ($1, $2, $3, $4::text::json, $5::text::json, $6::text::json, $7) ON CONFLICT DO NOTHING`,
      [customerId, conversationId, toolUseId, ...asJson, photos.length],
    );
  }

  /** The open ones, and those decided in the last hour, oldest first. */
  async function recent(): Promise<RefundRequest[]> {
    const { rows } = await database.query<RefundRequest>(
      `SELECT ${COLUMNS} FROM refund_requests
       WHERE closed_as IS NULL OR decided_at > now() - interval '1 hour' ORDER BY id`,
    );
    return rows;
  }

  async function find(id: number): Promise<RefundRequest | undefined> {
    const { rows } = await database.query<RefundRequest>(
      `SELECT ${COLUMNS} FROM refund_requests WHERE id = $1`,
      [id],
    );
    return rows[0];
  }

  async function photo(id: number, index: number): Promise<Photo | undefined> {
    const { rows } = await database.query<{ photos: Photo[] }>(
      "SELECT photos FROM refund_requests WHERE id = $1",
      [id],
    );
    return rows[0]?.photos[index];
  }

  async function markDecided(id: number, closedAs?: Closure): Promise<void> {
    await database.query(
      "UPDATE refund_requests SET decided_at = now(), closed_as = $2 WHERE id = $1 AND closed_as IS NULL",
      [id, closedAs ?? null],
    );
  }

  return { file, recent, find, photo, markDecided };
}
