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

/** How the keys of well-known services start. Each asks for enough random characters that no name or id fits. */
const KEY_STARTS = [
  // OpenAI, Anthropic, OpenRouter and others that copy them
  /sk-(?:ant|proj|live|test|svcacct|admin)-[\w-]{6}/,
  /sk-(?:[\w-]{0,32}[_-])?[A-Za-z\d]{20}/,
  // Stripe, whose `pk_` keys are public
  /[sr]k_(?:live|test|prod)_[A-Za-z\d]{8}/,
  // GitHub and GitLab
  /(?:gh[pousr]|github_pat)_[A-Za-z\d]{20}/,
  /gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20}/,
  // Slack
  /(?:xox[a-z]|xapp)-\d[\w-]{8}/,
  /xoxe\.xox[a-z]-/,
  // Google
  /AIza[\w-]{30}/,
  /(?:ya29\.(?:c\.)?|GOCSPX-)[\w-]{20}/,
  // npm, Hugging Face, Groq, Replicate, Notion, Linear, Shopify, DigitalOcean, xAI and Perplexity
  /(?:(?:npm|hf|gsk|r8|ntn|lin_api|shp(?:at|ca|pa|ss)|do[opr]_v1)_|xai-|pplx-)[A-Za-z\d]{30}/,
  // PyPI, Docker Hub, Vault and SendGrid
  /(?:pypi-AgE|dckr_pat_|hv[sb]\.|SG\.[\w-]{22}\.)[\w-]{20}/,
];
/** Bedrock's long-term and short-term API keys, and the secrets that sign webhooks. */
const BASE64_KEY_START = /(?:ABSK|bedrock-api-key-|whsec_)[A-Za-z\d+/]{24}/.source;
/** A key may follow an escaped line break or a URL's escape, but is not the end of a longer word. */
const AFTER_ESCAPE = /(?<=\\[nrt]|%[\dA-F]{2})/.source;
const WORD_START = `(?:(?<![A-Za-z\\d])|${AFTER_ESCAPE})`;
/** A dot before a long run joins two parts of a key. Any other ends the sentence. */
const REST_OF_KEY = /.*?(?![\w-]|\.(?:\w\w\.)?[\w-]{8})/.source;
/** Three parts or more, since a page's marker is often one part that starts the same way. */
const JWT =
  /(?<!(?:(?:[Nn]ext|[Pp]age)[_-]?[Tt]oken|[Cc]ursor)\W{1,6})eyJ[\w-]{8}[\w-]*?\.[\w-]*?\..*?(?![\w-]|\.[\w-])/
    .source;

/** The first group of each is kept. The rest of the match is the secret. */
const SECRETS = [
  // Before the named secrets, which would take only its first word. With no last line, all that follows goes.
  /()-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----(?=.{0,256}?(?:[\w+/]{20}|-----END)).*?(?:-----END [A-Z\d ]{1,64}-----|$)/gs,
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
  new RegExp(`()${WORD_START}(?:${KEY_STARTS.map(({ source }) => source).join("|")})${REST_OF_KEY}`, "g"),
  new RegExp(`()${WORD_START}${BASE64_KEY_START}.*?(?![\\w+/=])`, "g"),
  // It starts only where a run of its characters does, so no run is scanned again and again.
  new RegExp(`()(?:(?<![\\w-])|${AFTER_ESCAPE})${JWT}`, "g"),
  /(hooks\.slack\.com\/(?:services|workflows|triggers)\/)[\w/]{20}.*?(?![\w/])/g,
  /()(?:AKIA|ASIA)[A-Z0-9]{16}/g,
];
const STACK_FRAME = /\n[ \t]{1,16}at [^\n]{0,1024}(?::\d+:\d+\)?|<anonymous>\)?|\(index \d+\))(?=\r?\n|$)/g;

/** An error's text as a model may see it: without credentials, and without a stack pasted into it. */
export function maskSecrets(text: string): string {
  return SECRETS.reduce((masked, secret) => masked.replace(secret, "$1***"), text.replace(STACK_FRAME, ""));
}
