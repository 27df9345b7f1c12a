const SPACES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"' };

/**
 * The ways to read a text that may be JSON, where `\n` would join the word after it and hide a match. Each has the
 * text's length, so that masks keep their places. There are two only if it is unclear what is an escape, as for JSON
 * inside a JSON string, or a Windows path.
 */
export function readingsOf(text: string): string[] {
  const asWritten = /^["[{]/.test(text) ? text.replace(/\\(?:u00[01].|.)/g, spaced) : text;
  const atAnyDepth = text.replace(/\\{1,1024}(?:u00[01].|[^\\\n\r])?/g, spaced);
  return [...new Set([asWritten, atAnyDepth])];
}

function spaced(escape: string): string {
  const code = escape.replaceAll("\\", "");
  return /^([nrtfb"]|u00..)$/.test(code) ? (SPACES[code] ?? "").padStart(escape.length) : escape;
}
