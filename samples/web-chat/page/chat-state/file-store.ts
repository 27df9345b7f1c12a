// The files of drafts, in IndexedDB, since localStorage holds only about 5 MB.
import type { FileUIPart } from "ai";
import { savedFileIds } from "./saved-writing.js";
import type { Attachment } from "./state.js";

const KEEP_UNUSED_MS = 24 * 3600 * 1000;

function resultOf<Value>(request: IDBRequest<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

let database: Promise<IDBDatabase> | undefined;

async function openFiles(): Promise<IDBObjectStore> {
  if (!database) {
    const opening = indexedDB.open("web-chat");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    database = resultOf(opening);
  }
  return (await database).transaction("files", "readwrite").objectStore("files");
}

export async function keepFile({ url, mediaType, filename = "Attachment" }: FileUIPart): Promise<Attachment> {
  const id = `${Date.now()}:${crypto.randomUUID()}`;
  const files = await openFiles();
  files.put(url, id);
  await new Promise((resolve, reject) => {
    files.transaction.oncomplete = resolve;
    files.transaction.onabort = () => reject(files.transaction.error);
  });
  const base64Chars = url.length - url.indexOf(",") - 1;
  return { id, filename, mediaType, size: Math.floor((base64Chars * 3) / 4) };
}

export async function readFile({ id, filename, mediaType }: Attachment): Promise<FileUIPart> {
  const url: unknown = await resultOf((await openFiles()).get(id));
  if (typeof url !== "string") throw new Error(`The browser no longer has ${filename}.`);
  return { type: "file", filename, mediaType, url };
}

/** Recent files stay, since another tab's draft may hold them. */
export async function dropUnusedFiles(): Promise<void> {
  const used = savedFileIds();
  const files = await openFiles();
  for (const id of (await resultOf(files.getAllKeys())) as string[]) {
    if (!used.includes(id) && Date.now() - parseInt(id) > KEEP_UNUSED_MS) files.delete(id);
  }
}
