import type { FileUIPart } from "ai";
import type { ChatStore } from "../chat-state/chat-store.js";
import { keepFile } from "../chat-state/file-store.js";
import type { Attachment } from "../chat-state/state.js";

export const FILE_TYPES = [
  "image/png",
  "image/jpeg",
  "image/gif",
  "image/webp",
  "application/pdf",
  "text/plain",
];
const MAX_FILES = 5;
const MAX_FILE_BYTES = 3_000_000;
// As base64 it is a third larger, and the server takes 8 MiB.
const MAX_TOTAL_BYTES = 6_000_000;

/** Adds each usable file to the box, and gives a sentence for each of the others. */
export async function attachFiles(store: ChatStore, files: File[]): Promise<string[]> {
  const problems: string[] = [];
  for (const file of files) {
    const problem = problemWith(file, store.box.files) ?? (await attach(store, file));
    if (problem) problems.push(`${file.name} ${problem}.`);
  }
  return problems;
}

function problemWith({ type, size }: File, attached: Attachment[]): string | undefined {
  if (!FILE_TYPES.includes(type)) return "is not a PNG, JPEG, GIF, WebP, PDF or text file";
  if (size === 0) return "is empty";
  if (size > MAX_FILE_BYTES) return `is larger than ${MAX_FILE_BYTES / 1e6} MB`;
  if (attached.length >= MAX_FILES) return `does not fit, as a message takes ${MAX_FILES} files`;
  const total = attached.reduce((sum, other) => sum + other.size, size);
  if (total > MAX_TOTAL_BYTES) return `does not fit, as a message takes ${MAX_TOTAL_BYTES / 1e6} MB`;
  return undefined;
}

async function attach(store: ChatStore, file: File): Promise<string | undefined> {
  try {
    const attachment = await keepFile(await partOf(file));
    store.write({ files: [...store.box.files, attachment] });
    return undefined;
  } catch {
    return "could not be read";
  }
}

function partOf(file: File): Promise<FileUIPart> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ type: "file", filename: file.name, mediaType: file.type, url: reader.result as string });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
