// Keeps what the customer has written. Each tab has its own copy, so that two tabs cannot overwrite each other's.
// The shared copy is for a tab that is opened later.
import { EMPTY_DRAFT, isEmpty, type Writing } from "./state.js";

const PREFIX = "web-chat-writing:";

export function loadWriting(chatId: string): Writing {
  const saved = sessionStorage.getItem(PREFIX + chatId) ?? localStorage.getItem(PREFIX + chatId);
  if (!saved) return { draft: EMPTY_DRAFT, outbox: [] };
  const writing = JSON.parse(saved) as Writing;
  // No reply will come now, so the next poll must tell whether the server has it.
  const outbox = writing.outbox.map((outgoing) =>
    outgoing.status === "steering" ? { ...outgoing, status: "sent" as const } : outgoing,
  );
  return { ...writing, outbox };
}

export function saveWriting(chatId: string, { draft, edit, outbox }: Writing): void {
  const key = PREFIX + chatId;
  if (isEmpty(draft) && !edit && outbox.length === 0) {
    if (localStorage.getItem(key) === sessionStorage.getItem(key)) localStorage.removeItem(key);
    sessionStorage.removeItem(key);
    return;
  }
  const saved = JSON.stringify({ draft, edit, outbox });
  if (saved === sessionStorage.getItem(key)) return;
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(key, saved);
  } catch (error) {
    // The storage is full. The chat still works, and has the text for as long as it is open.
    console.warn(error);
  }
}

/** The server does not know a chat in which nothing has been sent. */
export function chatsWithWriting(): string[] {
  const keys = new Set([...Object.keys(sessionStorage), ...Object.keys(localStorage)]);
  return [...keys].filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
}

export function savedFileIds(): string[] {
  return chatsWithWriting()
    .map(loadWriting)
    .flatMap(({ draft, edit, outbox }) => [draft, edit ?? EMPTY_DRAFT, ...outbox])
    .flatMap(({ files }) => files.map(({ id }) => id));
}
