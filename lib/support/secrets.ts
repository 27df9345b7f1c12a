// A pattern here either bounds its repeats or consumes what it scans, so that masking is linear in the text.
import { cutText, endsOf, lastChars, type Excerpt } from "./cut-text.js";

/** A stretch of text that the model may not see, with what it sees in its place. */
interface Hidden {
  from: number;
  to: number;
  mask: string;
}

const MASK = "***";

/** How far past a cut secrets are looked for, so that one which the cut splits is still known. */
const MARGIN_CHARS = 32_768;

const anyOf = (...patterns: RegExp[]) => `(?:${patterns.map(({ source }) => source).join("|")})`;

/** How the name of a secret ends. A token that marks a page is one that the model needs. */
const SECRET_NAME = anyOf(
  /pass(?:word|wd|phrase)|pwd|secret|signature|credentials?|authorization|cookie|sess(?:ion)?[_-]?id/,
  /(?<!(?:next|page|continuation|pagination)[_-]?)token/,
  /(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing|subscription)[_-]?key/,
  /(?<![a-z])(?:auth|pass|jwt)/,
  /(?<=[?&])(?:key|sig)/,
);
const SEPARATOR = anyOf(/[ \t]{0,8}(?::|=>)[ \t]{0,8}/, /[ \t]{1,8}=[ \t]{0,8}/, /=|%3D/);
const NAMED_SECRET = new RegExp(
  String.raw`(?<name>${SECRET_NAME})(?<closingQuote>\\{0,7}["'])?(?<separator>${SEPARATOR})`,
  "gi",
);

// What can follow a secret's name. The group `secret` is what gets masked.
const SCHEME = /(?:(?:Bearer|Basic|Token|Bot|ApiKey|Digest|Negotiate|NTLM|OAuth)(?: {1,8}|%20))?/.source;
const QUOTED_VALUE = new RegExp(
  String.raw`(?:\[\s{0,16})?(?<quote>\\{0,7}["'\x60])${SCHEME}(?<secret>[^]*?)(?=(?<!\\)\k<quote>|$)`,
  "diy",
);
const BARE_VALUE_END = anyOf(/[\s&"'<]|\\["'nr]|$/, /[,;)}\]]{1,8}(?:[\s"']|$)/, /[,;][\w-]{1,64}[=:]/);
const BARE_VALUE = new RegExp(String.raw`${SCHEME}(?<secret>[^\s&"'<{[]\S*?)(?=${BARE_VALUE_END})`, "diy");
const COOKIES = /(?<secret>[\w.-]{1,256}=[^\s;"']*(?:; ?[\w.-]{1,256}=[^\s;"']*){0,256})/dy;

/** Words that follow "token:" or "Bearer" in a sentence about a secret, rather than in the secret's place. */
const PROSE =
  /^(?:an?|the|is|was|has|must|should|cannot|not?|or|and|null|undefined|true|false|none|required|missing|empty|invalid|incorrect|expected|expired|revoked|malformed|denied|failed|tokens?|auth|authentication|authorization|scheme|header|credentials?|realm=?|error=\w*)[.:!]?$/i;
/** Names that are also everyday words, as in "Could not refresh the token: connection refused". */
const EVERYDAY_NAME = /(?<![\w-])(?:token|password|pass|secret|signature|credentials?|auth|cookie)$/i;
const START_OF_CLAUSE = /[a-z]{1,16} (?!(?:is|was|for|rejected)\b)[a-z]/y;
const START_OF_SENTENCE = /(?!Bearer|Basic|Token|Bot|Digest|Negotiate)[A-Z][a-z]{1,15} [a-z]/y;

const AFTER_BEARER = /\bBearer(?:[ \t]{1,8}|%20)(?<secret>[\w.~+/=%-]+)/dgi;
const AFTER_BASIC = /\bBasic(?:[ \t]{1,8}|%20)(?<secret>[\w+/=%-]+)/dgi;
const AWS_KEY_ID = /(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16})/dg;

/** A host and a port look like a user and a password, once an email address follows them. */
const HOST_AND_PORT = anyOf(
  /(?<=https?:\/\/)[^\s:/]{1,256}:\d{1,5}[/?#]/,
  /[^\s:/]{1,256}:\d{1,5}(?:\/[\w./-]{0,256})?[,;"'?)|\\]/,
);
const URL_USER = /[^\s:/"'<>,;?#()[\]|\\]{0,256}/.source;
/** Up to the first `@`, unless another address or the end of a JSON string comes first. */
const URL_PASSWORD = /(?:(?!:\/\/|["'][,:}\]])[^\s@]){0,2048}/.source;
/** A password can hold an `@` of its own. */
const REST_OF_URL_PASSWORD = /(?:@[^\s:,;"'?&=()<>|\\]{0,256})?/.source;
const IN_URL = new RegExp(
  `://(?!${HOST_AND_PORT})${URL_USER}:(?<secret>${URL_PASSWORD}${REST_OF_URL_PASSWORD})(?=@)`,
  "dg",
);
const TOKEN_AS_URL_USER = /https?:\/\/(?<secret>[\w-]{20,256}):?@/dg;

const STACK_FRAME =
  /(?<secret>\n[ \t]{1,16}at [^\n]{0,1024}(?::\d{1,9}:\d{1,9}\)?|<anonymous>\)?|\(index \d{1,9}\)))(?=\r?\n|$)/dg;

/** An error's text as a model may see it: without credentials, and without a stack pasted into it. */
export function maskSecrets(text: string): string {
  return maskedSlice(text, findHidden(text), 0, text.length);
}

/** How much of a text `maskAndCut` needs, half of it from each end. */
export function charsToMask(maxChars: number): number {
  return maxChars + 2 * MARGIN_CHARS;
}

/** The text, masked and then cut. Of a long text, only the ends are read. */
export function maskAndCut(text: Excerpt, maxChars: number): string {
  const needed = charsToMask(maxChars);
  if (typeof text === "string" && text.length <= needed) return cutText(maskSecrets(text), maxChars);

  const ends = endsOf(text);
  const first = ends.start.slice(0, Math.ceil(needed / 2));
  const hiddenInFirst = findHidden(first);
  const start = maskedSlice(first, hiddenInFirst, 0, first.length - MARGIN_CHARS);

  // A secret that outruns the margin may reach all the way to the end.
  const isEndless = hiddenInFirst.some(({ from, to }) => to === first.length && to - from > MARGIN_CHARS);
  const last = isEndless ? "" : lastChars(ends.end, Math.ceil(needed / 2));
  const end = maskedSlice(last, findHidden(last), MARGIN_CHARS, last.length);
  return cutText({ start, end, length: ends.length }, maxChars);
}

function maskedSlice(text: string, hidden: Hidden[], start: number, end: number): string {
  let masked = "";
  let position = start;
  for (const { from, to, mask } of hidden) {
    if (from >= end) break;
    if (to <= position) continue;
    if (from >= position || position === start) masked += text.slice(position, from) + mask;
    position = to;
  }
  return masked + text.slice(position, end);
}

/** In order of position. Stretches may overlap. */
function findHidden(text: string): Hidden[] {
  const matches = (pattern: RegExp) => [...text.matchAll(pattern)];
  const secrets = [
    ...namedSecrets(text),
    ...matches(AFTER_BEARER).filter((match) => !PROSE.test(secretOf(match))),
    ...matches(AFTER_BASIC).filter((match) => isBasicCredential(secretOf(match))),
    ...[IN_URL, TOKEN_AS_URL_USER, AWS_KEY_ID].flatMap(matches),
  ];
  return [
    ...matches(STACK_FRAME).map((match) => toHidden(match, "")),
    ...secrets.filter(secretOf).map((match) => toHidden(match, MASK)),
  ].sort((a, b) => a.from - b.from);
}

function secretOf(match: RegExpExecArray): string {
  return match.groups?.secret ?? "";
}

function toHidden(match: RegExpExecArray, mask: string): Hidden {
  const [from, to] = match.indices?.groups?.secret ?? [0, 0];
  return { from, to, mask };
}

/** The values of secret-named keys, be it in a query, a header, JSON or `key=value`. */
function* namedSecrets(text: string): Generator<RegExpExecArray> {
  let scannedTo = 0;
  for (const key of text.matchAll(NAMED_SECRET)) {
    const value = key.index < scannedTo ? null : valueAfter(key, text);
    if (!value) continue;
    scannedTo = value.index + value[0].length;
    yield value;
  }
}

function valueAfter(key: RegExpExecArray, text: string): RegExpExecArray | null {
  const { name = "", closingQuote, separator = "" } = key.groups ?? {};
  const matchValue = (pattern: RegExp) => {
    pattern.lastIndex = key.index + key[0].length;
    return pattern.exec(text);
  };
  const delimited = matchValue(QUOTED_VALUE) ?? (/cookie/i.test(name) ? matchValue(COOKIES) : null);
  if (delimited) return delimited;
  if (!separator.includes(":")) return matchValue(BARE_VALUE);

  const nameInContext = text.slice(Math.max(key.index - 1, 0), key.index + name.length);
  const isEverydayWord = !closingQuote && EVERYDAY_NAME.test(nameInContext);
  if (isEverydayWord && matchValue(START_OF_CLAUSE)) return null;
  if (!/authorization/i.test(name) && matchValue(START_OF_SENTENCE)) return null;
  const value = matchValue(BARE_VALUE);
  return value && !PROSE.test(secretOf(value)) ? value : null;
}

/** Tells `Basic dXNlcjpwdw==` from "the Basic plan". */
function isBasicCredential(word: string): boolean {
  const decoded = Buffer.from(word, "base64").toString("latin1");
  const isUserAndPassword = decoded.includes(":") && !/[^ -~]/.test(decoded);
  return isUserAndPassword || (word.length >= 12 && /[\d=]|[a-z][A-Z]/.test(word));
}
