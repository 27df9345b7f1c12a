import { MAX_DOCUMENTS } from "../support/converse/media.js";
import { askedIn, filesIn, withoutFile, type View, type ViewFile } from "./blocks.js";
import type { Omission } from "./omissions.js";

/** The oldest files give way to the limits of one request, but never the question's. */
export function overFileLimits(blocks: View, maxFiles: number): Omission[] {
  const files = filesIn(blocks).filter(({ block }) => !block.video);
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
