// What is kept of the posts that asked a question. The history cannot say it: hooks change prompts, and files are renamed.
import type { Exchange } from "../../index.js";
import { fingerprint } from "../../support/json/fingerprint.js";
import { isRecord } from "../../support/values.js";
import type { Post, PostedFile, PostedPart } from "./post.js";

const MAX_FILENAME_CHARS = 255;
const MAX_REMEMBERED = 20;

/** It is stored, as `post` in the question's metadata. */
interface PostRecord {
  /** Of the message as it was posted. */
  print?: string;
  /** Of the wordings that edits have replaced, the newest last. */
  earlierPrints?: string[];
  /** How many there have been. */
  edits?: number;
  files?: { name: string; size: number }[];
  /** One mark for each post that had a `runId`, the newest last. */
  runs?: string[];
}

/** The `promptMetadata` of a post's run, unless there is nothing new to keep. */
export function metadataFor(post: Post, own: Exchange | undefined, { isNewText }: { isNewText: boolean }) {
  // Only a post that ends in its question could later be taken for an edit or a regenerate.
  const hasNewRun = post.runId !== undefined && post.isLast && !isRepeat(post, own);
  if (!isNewText && !hasNewRun) return undefined;
  const earlier = recordOf(own);
  const record: PostRecord = {
    ...earlier,
    ...(isNewText && { print: printOf(post.parts), files: namedFilesIn(post.parts) }),
    ...(isNewText &&
      earlier.print && {
        earlierPrints: [...(earlier.earlierPrints ?? []), earlier.print].slice(-MAX_REMEMBERED),
        edits: (earlier.edits ?? 0) + 1,
      }),
    ...(hasNewRun && { runs: [...(earlier.runs ?? []), markOf(post)].slice(-MAX_REMEMBERED) }),
  };
  return { ...own?.metadata, post: record };
}

/** Whether this very post has started a run before. */
export function isRepeat(post: Post, own: Exchange | undefined): boolean {
  return post.runId !== undefined && recordOf(own).runs?.includes(markOf(post)) === true;
}

export function wasPostedAs(parts: PostedPart[], exchange: Exchange): boolean {
  return recordOf(exchange).print === printOf(parts);
}

/** For a post whose text is not the question's. An edit keeps its question's id, so `newestId` cannot show this. */
export function hasMissedEdit({ parts, regenerate, seenEdits }: Post, exchange: Exchange): boolean {
  if (seenEdits !== undefined) return seenEdits < editsOf(exchange);
  return regenerate === "yes" && recordOf(exchange).earlierPrints?.includes(printOf(parts)) === true;
}

export function editsOf(exchange: Exchange): number {
  return recordOf(exchange).edits ?? 0;
}

/** A hook may have added or dropped files, so each is known by its size and not by its place. */
export function withPostedNames(parts: PostedPart[], exchange: Exchange): PostedPart[] {
  const unused = [...(recordOf(exchange).files ?? [])];
  return parts.map((part) => {
    const index = "base64" in part ? unused.findIndex(({ size }) => size === sizeOf(part)) : -1;
    return index < 0 ? part : { ...part, filename: unused.splice(index, 1)[0]!.name };
  });
}

/** A post is compared several times, and may hold megabytes. */
const prints = new WeakMap<PostedPart[], string>();

/** Names do not count, since the history may have changed them. */
export function printOf(parts: PostedPart[]): string {
  const print =
    prints.get(parts) ?? fingerprint(parts.map((part) => ("text" in part ? part.text : part.base64)));
  prints.set(parts, print);
  return print;
}

function recordOf(exchange: Exchange | undefined): PostRecord {
  const record = exchange?.metadata?.post;
  return isRecord(record) ? record : {};
}

/** With the text in it, a client that always sends the same `runId` can still edit. */
function markOf({ runId, parts }: Post): string {
  return fingerprint([runId, printOf(parts)]);
}

function namedFilesIn(parts: PostedPart[]): NonNullable<PostRecord["files"]> {
  return parts.flatMap((part) => {
    if (!("base64" in part) || !part.filename) return [];
    // Its end is kept, since that tells its format.
    return { name: part.filename.slice(-MAX_FILENAME_CHARS).toWellFormed(), size: sizeOf(part) };
  });
}

function sizeOf({ base64 }: PostedFile): number {
  return Buffer.byteLength(base64, "base64");
}
