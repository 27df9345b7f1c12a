import { doWithout, modelLacks, unsupported, type Row } from "./remedies.js";

export const FEATURE_REFUSALS: Row[] = [
  {
    examples: ["This model doesn't support the status field. Remove status and try again."],
    wording: unsupported("status"),
    remedies: [modelLacks({ resultStatus: false })],
  },
  {
    examples: ["This model doesn't support tool use in streaming mode."],
    wording: /tool use in streaming/i,
    remedies: [modelLacks({ streamsTools: false })],
  },
  {
    examples: ["The model is unsupported for streaming"],
    wording: /unsupported for streaming/i,
    remedies: [modelLacks({ streams: false })],
  },
  {
    examples: [
      "messages.2.content: Conversation blocks and tool result blocks cannot be provided in the same turn.",
    ],
    wording: /and tool result blocks cannot be/i,
    remedies: [modelLacks({ contentBesideResult: false })],
  },
  {
    examples: [
      "messages.1.content: Conversation blocks and tool use blocks cannot be provided in the same turn.",
    ],
    wording: /and tool use blocks cannot be/i,
    remedies: [modelLacks({ textBesideCall: false })],
  },
  {
    examples: [
      "This model does not support assistant message prefill. The conversation must end with a user message.",
    ],
    wording: /assistant message prefill|must end with a user message/i,
    remedies: [modelLacks({ closingReply: false }), modelLacks({ textAfterCall: false })],
  },
  {
    examples: ["Tool call id was a but must be a-z, A-Z, 0-9, with a length of 9."],
    wording: /tool call id was .* length of 9/i,
    remedies: [doWithout({ longIds: false })],
  },
  {
    examples: ["This model doesn't support the toolConfig.toolChoice.auto field."],
    wording: /toolChoice\.auto\b/,
    remedies: [modelLacks({ choiceAuto: false })],
  },
  {
    examples: ["This model doesn't support the toolConfig.toolChoice.any field."],
    wording: /toolChoice\.any\b/,
    remedies: [modelLacks({ choiceAny: false })],
  },
  {
    examples: ["This model doesn't support the toolConfig.toolChoice.tool field."],
    wording: /toolChoice\.tool\b/,
    remedies: [modelLacks({ choiceTool: false })],
  },
  {
    examples: ['tool_choice: type "tool" and "any" are not supported for this model.'],
    wording: /tool_choice.* not supported/i,
    remedies: [modelLacks({ choiceAny: false, choiceTool: false })],
  },
  {
    examples: ["Thinking may not be enabled when tool_choice forces tool use."],
    wording: /tool_choice forces/i,
    remedies: [doWithout({ choiceAny: false, choiceTool: false }, "run")],
  },
  {
    examples: ["Malformed input request: #/toolConfig/tools/3: extraneous key [cachePoint] is not permitted"],
    wording: /tools\/\d+: extraneous key \[cachePoint/,
    remedies: [modelLacks({ cacheAtTools: false })],
  },
  {
    examples: ["Malformed input request: #/system/1/cachePoint: extraneous key [ttl] is not permitted"],
    wording: /extraneous key \[ttl|\bttl\b.*not (permitted|supported)|support the \S*ttl/i,
    remedies: [modelLacks({ cacheTtl: false })],
  },
  {
    examples: ["This model doesn't support the cachePoint field."],
    wording: /allow prompt caching|support (the |prompt )?(cachePoint|caching)/i,
    remedies: [modelLacks({ cache: false })],
  },
  {
    examples: [
      "Malformed input request: #/messages/2/content/1: extraneous key [cachePoint] is not permitted",
      "A maximum of 4 blocks with cache_control may be provided. Found 5.",
    ],
    wording: /\[cachePoint\]|cache_control/,
    remedies: [doWithout({ cacheAtTools: false }), doWithout({ cache: false })],
  },
  {
    examples: ["tools.0.custom.strict: Extra inputs are not permitted"],
    wording: /\bstrict\b.*not (permitted|supported)|support the \S*\bstrict\b/i,
    remedies: [modelLacks({ strictTools: false })],
  },
  {
    examples: [
      "Malformed input request: #/toolConfig/tools/0/toolSpec/inputSchema/json: extraneous key [definitions] is not permitted",
    ],
    wording: /inputSchema\/json: extraneous key/,
    remedies: [modelLacks({ richSchemas: false })],
  },
  {
    examples: [
      "This model doesn't support the outputConfig field.",
      "output_config.format: Extra inputs are not permitted",
    ],
    wording:
      /support (the )?(outputConfig|textFormat|structured output)|(output_config|output_format)[\w.]*: Extra inputs/i,
    remedies: [modelLacks({ nativeOutput: false })],
  },
  {
    examples: [
      "output_config.format.schema: For 'number' type, property 'minimum' is not supported",
      "Citations cannot be enabled when output format is set.",
    ],
    wording: /output_?(config|format)\.|textFormat|citations .{0,40}(output.format|structured output)/i,
    remedies: [doWithout({ nativeOutput: false }, "run")],
  },
  {
    examples: [
      "tools.0.custom: For 'array' type, property 'maxItems' is not supported",
      "The compiled grammar is too large, which would cause performance issues.",
      "Schemas contains too many optional parameters (31)",
      "Too many strict tools: at most 20 are allowed.",
    ],
    wording: /tools\.\d+\.custom:|strict tools|grammar|schema is too complex|too many optional parameters/i,
    remedies: [doWithout({ strictTools: false }, "run"), doWithout({ nativeOutput: false }, "run")],
  },
  {
    examples: [
      "User messages cannot contain reasoning content. Please remove the reasoning content and try again.",
      "This model doesn't support the reasoningContent.reasoningText.signature field.",
    ],
    wording: /cannot contain reasoning|support the reasoningContent/i,
    remedies: [modelLacks({ signedReasoning: false, redactedReasoning: false })],
  },
  // The turn in progress has no reasoning to send, so it can only go on without thinking.
  {
    examples: [
      "messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`. When `thinking` is enabled, a final `assistant` message must start with a thinking block.",
    ],
    wording: /must start with a thinking block|expected `?thinking/i,
    remedies: [doWithout({ thinking: false }, "run")],
  },
];
