/** A stretch of a text, and what stands in its place, such as `{EMAIL}`. */
export interface Mask {
  start: number;
  end: number;
  label: string;
}

const USUAL_NAME = String.raw`[\p{L}\p{N}_ .-]{1,100}`;

/** A user's pattern may have any name, braces included, so the longest is tried first. */
function labelPattern(names: string[]): RegExp {
  const literals = [...new Set(names)]
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`(\\{(?:${[...literals, USUAL_NAME].join("|")})\\})`, "u");
}

/**
 * Where a guardrail masked a text, from the text that it gave back. Places are needed, and not just that text, to put
 * pieces that overlap together again. It is `undefined` if the one is not the other with some stretches masked.
 */
export function masksIn(original: string, masked: string, patternNames: string[]): Mask[] | undefined {
  const [lead = "", ...rest] = masked.split(labelPattern(patternNames));
  if (!original.startsWith(lead)) return undefined;
  const masks: Mask[] = [];
  let start = lead.length;
  for (let index = 0; index < rest.length; index += 2) {
    const [label = "", kept = ""] = rest.slice(index, index + 2);
    const isLast = index === rest.length - 2;
    const end = isLast ? original.length - kept.length : original.indexOf(kept, start);
    if (end < start || !original.startsWith(kept, end)) return undefined;
    // The text may have had such braces of its own.
    if (original.slice(start, end) !== label) masks.push({ start, end, label });
    start = end + kept.length;
  }
  return masks.length > 0 ? masks : undefined;
}

export function movedBy(offset: number, masks: Mask[]): Mask[] {
  return masks.map(({ start, end, label }) => ({ start: start + offset, end: end + offset, label }));
}

/** For each of some texts, the masks that touch it, from those of the texts joined by line breaks. */
export function masksOfEach(texts: string[], masks: Mask[]): Mask[][] {
  const sorted = masks.toSorted((a, b) => a.start - b.start);
  let touching: Mask[] = [];
  let taken = 0;
  let nextOffset = 0;
  return texts.map(({ length }) => {
    const offset = nextOffset;
    nextOffset += length + 1;
    touching = touching.filter(({ end }) => end > offset);
    while ((sorted[taken]?.start ?? Infinity) < offset + length) touching.push(sorted[taken++]!);
    return movedBy(-offset, touching);
  });
}

/** Masks may reach outside the text. Those that overlap become one. */
export function applyMasks(text: string, masks: Mask[]): string {
  const own = masks.filter(({ start, end }) => end > 0 && start < text.length);
  let result = "";
  let done = 0;
  for (const [index, { start, end, label }] of own.sort((a, b) => a.start - b.start).entries()) {
    if (index === 0 || start >= done) result += text.slice(done, Math.max(start, 0)) + label;
    done = Math.max(done, end);
  }
  return (result + text.slice(done)).toWellFormed();
}
