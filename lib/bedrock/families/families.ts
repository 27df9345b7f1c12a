import { BYTES_PER_TOKEN } from "../../support/converse/usage.js";
import { omit } from "../../support/values.js";

/** Where a tool's media may go: inside its result, in the same turn beside it, or nowhere. */
type Placement = "inside" | "beside" | "none";

/**
 * What a model takes. One that no row knows is offered nearly everything: a refusal costs one request, and is remembered.
 * Text after a call is the exception, since newer Claude models take it for a prefill and moving it costs nothing.
 */
const UNKNOWN = {
  resultStatus: true,
  /** Other content in the user turn that holds results. */
  contentBesideResult: true,
  textBesideCall: true,
  textAfterCall: false,
  /** A history that ends in the assistant's turn. */
  closingReply: true,
  image: "inside" as Placement,
  document: "inside" as Placement,
  video: "inside" as Placement,
  s3Documents: true,
  maxImageBytes: Infinity,
  /** Images and documents in one request. */
  maxFiles: Infinity,
  searchResults: true,
  signedReasoning: true,
  redactedReasoning: true,
  /** The caller's `thinking` field. */
  thinking: true,
  /** A signature holds only while all that came before it is unchanged. */
  bindsReasoning: false,
  choiceAuto: true,
  choiceAny: true,
  choiceTool: true,
  streams: true,
  streamsTools: true,
  hyphensInNames: true,
  strictTools: true,
  /** Anthropic's own tools, in `additionalModelRequestFields`. */
  builtInTools: false,
  /** References, and root keywords other than `type`, `properties` and `required`. */
  richSchemas: true,
  /** Ids other than nine letters and digits. */
  longIds: true,
  nativeOutput: true,
  cache: true,
  /** Cache points among the tools, and in turns that hold tool blocks. */
  cacheAtTools: true,
  cacheTtl: true,
  /** It is known to cache, and so gets cache points unasked. */
  cachesByDefault: false,
  /** In tokens: the shortest prefix that it caches, and its context window. */
  leastCached: 1024,
  window: Infinity,
  bytesPerToken: BYTES_PER_TOKEN,
};

export type Traits = typeof UNKNOWN;

/** Only Claude is known to sign its reasoning, or to take search results and strict tools. */
const PLAIN: Partial<Traits> = {
  textAfterCall: true,
  image: "beside",
  document: "beside",
  video: "beside",
  searchResults: false,
  signedReasoning: false,
  redactedReasoning: false,
  strictTools: false,
  nativeOutput: false,
  cache: false,
};

/** Every row whose pattern matches the model id applies, in order. The family's name picks its first row alone. */
const ROWS = [
  // Claude's 5 MB limit on an image counts base64.
  [
    "claude",
    /anthropic\.|claude/,
    {
      video: "none",
      s3Documents: false,
      maxImageBytes: 3_932_160,
      builtInTools: true,
      cachesByDefault: true,
    },
  ],
  // Caching and reasoning came after Claude 3.
  [
    "claude",
    /claude-(v2|instant|3-(haiku|sonnet|opus))/,
    { cache: false, signedReasoning: false, redactedReasoning: false },
  ],
  // Constrained output and one-hour caching came with 4.5.
  [
    "claude",
    /claude-(v2|instant|3|\w+-4-(1-|2025))/,
    { strictTools: false, nativeOutput: false, cacheTtl: false },
  ],
  ["claude", /claude-(opus-4-[78]|fable)/, { strictTools: false, nativeOutput: false }],
  ["claude", /claude-[a-z]+-(5-[1-9]\b|[6-9])/, { bindsReasoning: true }],
  ["claude", /claude-(opus-5-5|sonnet-5-5|fable-5-[12])/, { choiceAny: false, choiceTool: false }],
  ["claude", /claude-(3|\w+-4-([15]-|5$|2025))/, { window: 200_000 }],
  ["claude", /claude-[a-z]+-(4-[6-9]|[5-9])/, { window: 1_000_000 }],
  ["claude", /claude-(haiku-4-5|opus-4-[567])/, { leastCached: 4096 }],
  ["claude", /claude-(\w+-5-5|(opus|fable)-5)/, { leastCached: 512 }],
  // From Opus 4.7 on, the same text makes about 30% more tokens.
  ["claude", /claude-[a-z]+-(4-[7-9]|[5-9])/, { bytesPerToken: 2.3 }],
  // Nova refuses a PDF or a video inside a result, and a cache point among tools or with a lifetime.
  [
    "nova",
    /amazon\.nova/,
    {
      ...PLAIN,
      image: "inside",
      cache: true,
      cacheAtTools: false,
      cacheTtl: false,
      cachesByDefault: true,
      leastCached: 1000,
    },
  ],
  // A hyphen in a tool's name makes it fail with an invalid sequence.
  ["nova", /amazon\.nova/, { hyphensInNames: false }],
  ["nova", /nova-2-lite/, { window: 1_000_000 }],
  // Llama, Mistral and Writer want results in a turn of their own, and use no tools in a stream.
  [
    "llama",
    /llama/,
    { ...PLAIN, image: "inside", document: "inside", contentBesideResult: false, streamsTools: false },
  ],
  ["mistral", /mistral\./, { ...PLAIN, document: "inside", contentBesideResult: false, streamsTools: false }],
  ["mistral", /mistral-large-3/, { nativeOutput: true }],
  ["writer", /writer\./, { ...PLAIN, resultStatus: false, contentBesideResult: false, streamsTools: false }],
  ["cohere", /cohere\./, PLAIN],
  ["deepseek", /deepseek\./, PLAIN],
  ["deepseek", /deepseek\.r1/, { streamsTools: false }],
  ["qwen", /qwen\./, { ...PLAIN, nativeOutput: true }],
  ["gpt-oss", /openai\.gpt-oss/, PLAIN],
  // GPT-5.6 and later keep their reasoning as redacted bytes.
  ["gpt", /openai\.gpt-\d/, { ...PLAIN, redactedReasoning: true }],
  ["gpt", /openai\.gpt-(5[.-]6|6)/, { window: 1_050_000 }],
  // Grok keeps its reasoning that way too.
  ["grok", /xai\./, { ...PLAIN, redactedReasoning: true }],
  ["kimi", /moonshot(ai)?\./, PLAIN],
  ["glm", /zai\./, { ...PLAIN, nativeOutput: true }],
  ["minimax", /minimax\./, PLAIN],
  ["minimax", /minimax-m2/, { nativeOutput: true }],
  ["other", /amazon\.titan|ai21\.|google\.|nvidia\./, PLAIN],
  ["other", /gemma-3|nemotron/, { nativeOutput: true }],
] as const satisfies [family: string, modelIds: RegExp, traits: Partial<Traits>][];

export type ModelFamily = (typeof ROWS)[number][0];

export const MODEL_FAMILIES = [...new Set(ROWS.map(([family]) => family))];

export function familyOf(modelId: string): ModelFamily {
  return ROWS.find(([, modelIds]) => modelIds.test(modelId))?.[0] ?? "other";
}

export function traitsOf(modelId: string, family?: ModelFamily): Traits {
  const matching = ROWS.filter(([name, modelIds]) => (!family || name === family) && modelIds.test(modelId));
  const rows = [ROWS.find(([name]) => name === family), ...matching];
  // Some models answer another's reasoning with a bare 500, from which nothing can be learned. An ARN may hide Claude.
  if (!family && matching.length === 0 && !modelId.startsWith("arn:")) {
    return { ...UNKNOWN, signedReasoning: false, redactedReasoning: false };
  }
  // What an ARN hides most likely caches, and a refusal says if it does not.
  const base = { ...UNKNOWN, cachesByDefault: modelId.startsWith("arn:") };
  return rows.reduce<Traits>((traits, row) => ({ ...traits, ...row?.[2] }), base);
}

/** By how much this model counts more tokens than the estimates say. */
export function tokenScaleOf({ bytesPerToken }: Traits): number {
  return BYTES_PER_TOKEN / bytesPerToken;
}

/** A change only ever takes away, so that changes come to an end. */
export function narrowed(traits: Traits, change: Partial<Traits> | undefined): Traits {
  if (!change) return traits;
  const atTheirLeast = (["image", "document", "video"] as const).filter((kind) => traits[kind] === "none");
  return { ...traits, ...omit(change, ...atTheirLeast) };
}
