/** The two ends of a text that is too long to hold whole. */
export interface Ends {
  start: string;
  end: string;
  /** Of the whole text, where that is known. */
  length?: number | undefined;
}

/** A whole text, or its ends. */
export type Excerpt = string | Ends;

/** Enough for any notice of a cut, with a little text around it. */
export const ROOM_FOR_NOTICE = 80;
const MIN_KEPT_CHARS = 10;

/** Finds the notice that a cut leaves. */
export const CUT_NOTICE = /\n\[Truncated: [^\]]{0,60}\]\n/g;

export function endsOf(text: Excerpt): Ends {
  return typeof text === "string" ? { start: text, end: text, length: text.length } : text;
}

/** At most `maxChars` characters: the whole text, or its start and its end with a notice between them. */
export function cutText(text: Excerpt, maxChars: number): string {
  if (typeof text === "string" && text.length <= maxChars) return text.toWellFormed();
  const { start, end, length } = endsOf(text);
  const notice = noticeOfCut(length, maxChars);
  const room = Math.max(Math.floor(maxChars) - notice.length, 0);
  const keptStart = start.slice(0, Math.ceil(room / 2)).replace(/[\ud800-\udbff]$/, "");
  const keptEnd = lastChars(end, Math.floor(room / 2)).replace(/^[\udc00-\udfff]/, "");
  // The round trip frees the long text, which a slice would keep alive.
  return Buffer.from(keptStart + notice + keptEnd).toString();
}

export function lastChars(text: string, count: number): string {
  return text.slice(Math.max(text.length - count, 0));
}

function noticeOfCut(length: number | undefined, maxChars: number): string {
  const notice =
    length === undefined
      ? "\n[Truncated: the middle is left out.]\n"
      : `\n[Truncated: the full text has ${length} characters.]\n`;
  return notice.length + MIN_KEPT_CHARS <= maxChars ? notice : "…";
}
