import { fileSourceOf } from "../support/converse/blocks.js";
import { MAX_DOCUMENTS } from "../support/converse/media.js";
import { askedIn, filesIn, withoutFile, type View, type ViewFile } from "./blocks.js";
import type { Less, Omission } from "./omissions.js";

/** Bedrock takes 20 MB in a request, and base64 makes a file a third longer. */
const MAX_FILE_BYTES = 15_000_000;

/**
 * The files that a compaction gives up, if there are more than one request holds. It makes room for half as many again,
 * since each change costs the cache. Documents are too few for that, and those that the model has yet to see stay.
 */
export function filesToCompact(blocks: View, maxFiles: number): Less[] {
  const files = filesIn(blocks);
  const bytesOf = ({ block }: ViewFile) =>
    (fileSourceOf(block) as { bytes?: Uint8Array } | undefined)?.bytes?.length ?? 0;
  const left = { count: files.length, bytes: files.reduce((sum, file) => sum + bytesOf(file), 0) };
  if (left.count <= maxFiles && left.bytes <= MAX_FILE_BYTES) return overFileLimits(blocks, Infinity, files);

  const isAsked = askedIn(blocks);
  const lastReply = blocks.findLast(({ part }) => part.kind === "reply")?.id ?? -1;
  const gone: Less[] = [];
  for (const file of files.filter(({ item }) => item.id < lastReply && !isAsked(item))) {
    if (left.count <= maxFiles / 2 && left.bytes <= MAX_FILE_BYTES / 2) break;
    left.count--;
    left.bytes -= bytesOf(file);
    gone.push(withoutFile(file));
  }
  return gone;
}

/** The oldest files give way to the limits of one request, but never the question's. */
export function overFileLimits(blocks: View, maxFiles: number, allFiles = filesIn(blocks)): Omission[] {
  const files = allFiles.filter(({ block }) => !block.video);
  if (files.length <= Math.min(MAX_DOCUMENTS, maxFiles)) return [];
  const isAsked = askedIn(blocks);
  const excessOf = (among: ViewFile[], limit: number) =>
    among.filter(({ item }) => !isAsked(item)).slice(0, Math.max(among.length - limit, 0));
  // It was the newest of them that pushed the last one out.
  const omitting = (excess: ViewFile[], among: ViewFile[]) =>
    excess.map((file): Omission => ({ ...withoutFile(file), why: "tooMany", since: among.at(-1)!.item.id }));

  const documents = files.filter(({ block }) => block.document);
  const oldDocuments = new Set(excessOf(documents, MAX_DOCUMENTS));
  const rest = files.filter((file) => !oldDocuments.has(file));
  return [...omitting([...oldDocuments], documents), ...omitting(excessOf(rest, maxFiles), rest)];
}
