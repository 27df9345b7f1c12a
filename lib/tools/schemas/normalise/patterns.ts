/** Python, Rust, Go and Java set a pattern's modes at its start. JSON Schema has no place for them. */
const MODES = /^(\^?)\(\?([imsu]+)\)/;

/** An escape, a class, a group's name, or one character. */
const TOKEN =
  /\\(?:[pPu]\{[^}]*\}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|k<\w+>|c[A-Za-z]|.)|\[(?:\\.|[^\]\\])*\]|\(\?P?<\w+>|\(\?P=\w+\)|./gsu;

const FOREIGN_ANCHORS = new Map([
  ["\\A", "^"],
  ["\\Z", "$"],
  ["\\z", "$"],
]);
const LINE_ANCHORS = new Map([
  ["^", "(?<=^|\\n)"],
  ["$", "(?=$|\\n)"],
]);

/** Latin, Greek, Cyrillic and the other common scripts that have case all come before this. */
const LAST_CASED_LETTER = 0x2000;

/** A pattern that may have been written for another language, with the same meaning in JavaScript. */
export function asJavaScriptPattern(pattern: string): string {
  const modes = MODES.exec(pattern)?.[2] ?? "";
  return pattern.replace(MODES, "$1").replace(TOKEN, (token) => translate(token, modes));
}

/** Unicode mode refuses what other languages allow, such as `[\w-.]`. */
export function toRegExp(pattern: string, flags = "u"): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern, flags.replace("u", ""));
  }
}

function translate(token: string, modes: string): string {
  if (token.startsWith("(?P=")) return `\\k<${token.slice(4, -1)}>`;
  if (token.startsWith("(?P<")) return token.replace("P", "");
  if (token === "." && modes.includes("s")) return "[\\s\\S]";
  const anchor = FOREIGN_ANCHORS.get(token) ?? (modes.includes("m") ? LINE_ANCHORS.get(token) : undefined);
  if (anchor) return anchor;
  const plain = withoutNeedlessEscapes(token);
  return modes.includes("i") ? inEitherCase(plain) : plain;
}

/** Other languages let any punctuation be escaped. */
function withoutNeedlessEscapes(token: string): string {
  if (token === "\\-") return "-";
  return token.replace(/\\(.)/gs, (escape, character: string) =>
    /[ !"#%&',:;<=>@_`~]/.test(character) ? character : escape,
  );
}

function inEitherCase(token: string): string {
  if (/^(\p{L}|\\[ux].+)$/u.test(token)) return inEitherCase(`[${token}]`);
  const [, opening, members] = /^(\[\^?)(.*)\]$/s.exec(token) ?? [];
  if (!opening) return token;

  const inClass = toRegExp(`[${members?.replace(/^\^/, "\\^")}]`);
  const otherCases = new Set<string>();
  for (let code = 0; code < LAST_CASED_LETTER; code++) {
    const letter = String.fromCharCode(code);
    if (!inClass.test(letter)) continue;
    for (const other of [letter.toLowerCase(), letter.toUpperCase()]) {
      if (other.length === 1 && !inClass.test(other)) otherCases.add(other);
    }
  }
  // A dash at the start of a class is a plain one, and must not become a range.
  return `${opening}${[...otherCases].join("")}${members?.replace(/^-/, "\\-")}]`;
}
