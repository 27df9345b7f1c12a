// Each pattern bounds its repeats or consumes what it scans, so that masking is linear in the text.
// A repeat with no bound is lazy. A greedy one can take stack for each character, and then throws on a few million:
// V8 only avoids that for patterns that it optimises, which it stops doing in a process that has compiled many.

/** How the name of a secret ends. A token that marks a page is one that the model needs. */
const SECRET_NAME =
  /(?:pass(?:word|wd|phrase)|pwd|secret|signature|credentials?|authorization|cookie|session_?id|(?<!(?:next|page)[_-]?)token|(?:api|access|account|auth|client|private|secret|subscription)[_-]?key|\bauth|(?<=[?&])(?:key|sig))/
    .source;
/** A scheme that was sent twice is a common cause of the error itself. */
const SCHEME = /(?:(?:Bearer|Basic|Token|Bot|ApiKey|Digest|OAuth) ){0,2}/.source;
/** Words that follow "token:" or "Bearer" in a sentence about a secret, and not in its place. */
const NOT_PROSE =
  /(?!(?:is|has|must|not?|too|required|missing|invalid|expected|expired|connection|token|string|Bearer|Basic)\b(?![\w.-]\w))/
    .source;

/** Up to the closing quote, which is itself escaped where JSON stands inside JSON. */
const QUOTED_VALUE = String.raw`.*?(?=(?<!\\)\2|$)`;
/** Up to a space, or to the next pair, which may follow an escaped line break. */
const BARE_VALUE = /[^\s&"'<>[\\].*?(?=[\s&"'<]|(?:[,;]|\\n)"?[\w-]{1,64}"?[=:]|[,;}]{1,8}(?:\s|$)|$)/.source;

/** The first group of each is kept. The rest of the match is the secret. */
const SECRETS = [
  new RegExp(
    String.raw`(${SECRET_NAME}\\?["']?\s{0,8}[:=]>?[\s[]{0,16}(\\?["']))(?![^\w\s]\2)${QUOTED_VALUE}`,
    "gis",
  ),
  // A cookie header holds several.
  /(cookie: ?)(?:[^\s;]{1,4096}; ){0,64}[^\s"'].*?(?![^\s"'])/gi,
  new RegExp(`(${SECRET_NAME}"?(?:(?:=|%3D| = )${SCHEME}|: {0,8}${SCHEME}${NOT_PROSE}))${BARE_VALUE}`, "gi"),
  new RegExp(`(\\bBearer(?: {1,8}|%20))${NOT_PROSE}[\\w.~+/=%-].*?(?![\\w.~+/=%|-])`, "gi"),
  new RegExp(
    `(--[a-z-]{0,32}${SECRET_NAME} |<\\w{0,32}${SECRET_NAME}>)${NOT_PROSE}[^\\s<-].*?(?![^\\s<])`,
    "gi",
  ),
  // Base64, and not a word as in "the Basic plan".
  /(\bBasic )(?![A-Z]?[a-z]{1,32}\b(?!=))[\w+/=]{4}.*?(?![\w+/=])/g,
  // A URL's password, which may hold an `@`. After a web address's host, digits and punctuation are a port.
  /(:\/\/(?!(?<=https?:\/\/)[^\s:/]{1,256}:\d{1,5}[/?#]|[^\s:/]{1,256}:\d{1,5}(?:\/[\w./-]{0,256})?[,;"'?)])[^\s:/"',;?]{0,256}:)(?:(?!:\/\/|",)[^\s@]){1,2048}(?:@[^\s:,;"'?&=]{1,256})?(?=@)/g,
  /(https?:\/\/)[\w-]{20,256}(?=@)/g,
  /()(?:AKIA|ASIA)[A-Z0-9]{16}/g,
];
const STACK_FRAME = /\n[ \t]{1,16}at [^\n]{0,1024}(?::\d+:\d+\)?|<anonymous>\)?|\(index \d+\))(?=\r?\n|$)/g;

/** An error's text as a model may see it: without credentials, and without a stack pasted into it. */
export function maskSecrets(text: string): string {
  return SECRETS.reduce((masked, secret) => masked.replace(secret, "$1***"), text.replace(STACK_FRAME, ""));
}
