import { doWithout, type Row } from "./remedies.js";

/** The first release with `outputConfig` and strict tools, and the start of our peer range. */
export const OLDEST_SDK = "3.983.0";

export const CHECK_CREDENTIALS =
  "Check the credentials and the clock, and that AWS_BEARER_TOKEN_BEDROCK is not set by mistake.";
export const UPGRADE_SDK = `Use @aws-sdk/client-bedrock-runtime ${OLDEST_SDK} or later. On Lambda, put it in your bundle, since the runtime's own copy may be older.`;
export const TOO_LONG =
  "Send a shorter prompt, offer fewer tools, or lower inferenceConfig.maxTokens, which counts toward the limit. With recover: false, add trimHistory.";
export const MALFORMED =
  "Raise inferenceConfig.maxTokens, simplify the tools' names and schemas, or use another model.";

export const ACCESS_REFUSALS: Row[] = [
  {
    examples: ["The security token included in the request is expired"],
    wording: /token.* expired|ExpiredToken|signature expired|key has expired/i,
    advice: "The credentials have expired: refresh them, for example with `aws sso login`.",
  },
  {
    examples: ["The security token included in the request is invalid."],
    wording: /UnrecognizedClient|InvalidSignature|InvalidClientToken|token.* invalid|api key/i,
    advice: CHECK_CREDENTIALS,
  },
  {
    examples: ["User is not authorized to perform: sts:AssumeRole on resource"],
    wording: /sts:AssumeRole/,
    advice: "Allow the IAM action sts:AssumeRole, and check the role's trust policy.",
  },
  {
    examples: ["User is not authorized to perform: bedrock:ApplyGuardrail on resource"],
    wording: /bedrock:ApplyGuardrail/,
    advice: "A request with a guardrail also needs the IAM action bedrock:ApplyGuardrail on that guardrail.",
  },
  {
    examples: [
      "Model access is denied due to IAM user or service role is not authorized to perform the required AWS Marketplace actions (aws-marketplace:ViewSubscriptions, aws-marketplace:Subscribe) to enable access to this model.",
    ],
    wording: /aws.marketplace/i,
    advice:
      "An account's first call to this model needs the IAM actions aws-marketplace:Subscribe and aws-marketplace:ViewSubscriptions.",
  },
  {
    examples: ["You invoked an unsupported model or your request did not allow prompt caching."],
    wording: /allow prompt caching/,
    remedies: [doWithout({ cache: false }, "client")],
  },
];

export const SETTING_REFUSALS: Row[] = [
  {
    examples: ["The local endpoint failed: AssertionError: temperature is wrong"],
    wording: /The local endpoint failed/,
    advice: "Correct the test or its script.",
  },
  {
    examples: ["data retention mode 'default' is not available for this model"],
    wording: /data retention mode/i,
    advice: "Change the account's data retention mode in Bedrock, or use another model.",
  },
  {
    examples: [
      "Invocation of model ID deepseek.r1-v1:0 with on-demand throughput isn’t supported. Retry your request with the ID or ARN of an inference profile that contains this model.",
    ],
    wording: /on-demand throughput/i,
    advice: "Use an inference profile as modelId: put `us.`, `eu.` or `global.` before the model's id.",
  },
  {
    examples: [
      "This model version has reached the end of its life.",
      "This Model is marked by provider as Legacy and you have not been actively using the model.",
    ],
    wording: /end of its life|as legacy/i,
    advice: "The model is retired: set modelId to a current one.",
  },
  {
    examples: ["The provided model identifier is invalid."],
    wording: /model identifier|HTTP label: modelId/i,
    advice: "Check modelId, and that the client's region offers the model.",
  },
  {
    examples: ["Model use case details have not been submitted for this account."],
    wording: /use case details/i,
    advice: "Submit the use case form, which opens from the model's page in the Bedrock console.",
  },
  {
    examples: ["Region is missing"],
    wording: /region (is missing|not accepted)/i,
    advice: "Set AWS_REGION, or pass client: createClient({ region }).",
  },
  {
    examples: ["Resolved credential object is not valid"],
    wording: /credential object is not valid/i,
    advice: "Give the client credentials with an accessKeyId and a secretAccessKey.",
  },
  // An old client behind a wrapper shows no version, but fails on a newer command with these words.
  {
    examples: ["serializerMiddleware is not found when adding endpointV2Middleware"],
    wording: /serializerMiddleware is not found/,
    advice: UPGRADE_SDK,
  },
  {
    examples: [
      "The maximum tokens you requested exceeds the model limit of 8192. Try again with a maximum tokens value that is lower than 8192.",
      "max_tokens: 200000 > 64000, which is the maximum allowed number of output tokens",
      "max_tokens is too large: 50000. This model supports at most 16384 completion tokens.",
      "`max_tokens` must be greater than `thinking.budget_tokens`.",
    ],
    wording:
      /maximum tokens you requested|max_tokens: \d+ > \d+|max_tokens.? (must be greater|is too large)/i,
    advice: "Correct inferenceConfig.maxTokens.",
  },
  // Under a thousand tokens of input, it is not the history that is too long.
  {
    examples: [
      "input length and `max_tokens` exceed context limit: 25 + 200000 > 200000, decrease input length or `max_tokens` and try again",
      "This model's maximum context length is 8192 tokens. However, you requested 9020 tokens (20 in the messages, 9000 in the completion).",
    ],
    wording:
      /exceed context limit: \d{1,3} \+|\(\d{1,3} in the messages|prompt contains (at least )?\d{1,3} input/,
    advice: "inferenceConfig.maxTokens leaves no room for the prompt. Lower it.",
  },
  {
    examples: [
      "`temperature` is deprecated for this model.",
      "temperature: range is 0 to 1",
      "`temperature` and `top_p` cannot both be specified for this model.",
      "This model doesn't support the stopSequences field. Remove stopSequences and try again.",
    ],
    wording:
      /\b(temperature|top_?[pk]|stop_?sequences)\b`?(:| is| and| may| must| field)|inferenceConfig\.\w/i,
    advice: "Correct the field that it names.",
  },
  {
    examples: ["The guardrail identifier or version provided in the request does not exist."],
    wording: /guardrail (identifier|version)/i,
    advice: "Check guardrailConfig, and the client's region.",
  },
  {
    examples: ["This model doesn't support tool use."],
    wording: /(doesn.t|does not) support (tool use\.|system messages)/i,
    advice: "Use another model, or leave out what this one does not support.",
  },
];

export const SIZE_REFUSALS: Row[] = [
  {
    examples: [
      "Input is too long for requested model.",
      "input length and `max_tokens` exceed context limit: 199999 + 4096 > 200000",
      "too many total text bytes: 9000001 > 9000000",
      "prompt is too long: 215000 tokens > 200000 maximum",
      "Input Tokens Exceeded: Number of input tokens exceeds maximum length.",
      "This model's maximum context length is 8192 tokens.",
      "Input length (135043) exceeds model's maximum context length (131072).",
      "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length",
      "Your input exceeds the context window of this model.",
      "Too many input tokens. Max input tokens: 128000, request input token count: 130000",
    ],
    wording:
      /(input|prompt) is too long|input tokens exceed|too many (input tokens|total text bytes)|exceeds? (the )?(model.s )?(maximum )?context|maximum (context|prompt) length|context[ _](length|window|limit)[ _](is )?exceeded|length limit exceeded|request (entity |body )?(is )?too large/i,
  },
];

export const REPLY_REFUSALS: Row[] = [
  {
    examples: ["Model produced invalid sequence as part of ToolUse."],
    wording: /invalid sequence/i,
    remedies: [doWithout({ hyphensInNames: false })],
  },
];
