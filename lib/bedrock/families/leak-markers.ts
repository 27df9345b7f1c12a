import { familyOf, type ModelFamily } from "./families.js";

/** What a model leaks into its text. */
export interface Markers {
  /** The tags around a thought. */
  thoughts: string[];
  /** The tokens that open a call, each with the token that closes it, or "" if none does. */
  calls: Record<string, string>;
  /** The whole reply may be a call in bare JSON. */
  writesJsonCalls: boolean;
  /** It writes about calls freely, and its stop reason shows when it meant to make one. */
  saysWhenItCalls?: boolean;
}

const THINK = ["think", "reasoning"];
const TOOL_CALL = { "<tool_call>": "</tool_call>" };
const FUNCTION = { "<function=": "</function>" };

/** The references are to reports on GitHub. */
const MARKERS: Partial<Record<ModelFamily, Partial<Markers>>> = {
  claude: { saysWhenItCalls: true },
  nova: {
    thoughts: ["thinking"],
    calls: { "<tools>\n<__function=": "</__function>\n</tools>", "<__function=": "</__function>" },
  },
  llama: { calls: { "<|python_tag|>": "<|eom_id|>", ...FUNCTION }, writesJsonCalls: true },
  // mistralai/mistral-vibe#594.
  mistral: { calls: { "[TOOL_CALLS]": "" }, writesJsonCalls: true },
  // ollama/ollama#16686 (no opening tag), jundot/omlx#2565 (bare JSON).
  qwen: { thoughts: THINK, calls: { ...TOOL_CALL, ...FUNCTION }, writesJsonCalls: true },
  // anomalyco/opencode#6883.
  glm: { thoughts: THINK, calls: TOOL_CALL },
  // Bike4Mind/bike4mind#1119.
  kimi: {
    thoughts: THINK,
    calls: {
      "<|tool_calls_section_begin|>": "<|tool_calls_section_end|>",
      "<|tool_call_begin|>": "<|tool_call_end|>",
    },
  },
  // stdapi-ai/stdapi.ai#182: V3.2 leaves its opening token, without the ">", before nearly every good call.
  deepseek: {
    thoughts: THINK,
    calls: {
      "<｜DSML｜function_calls": "</｜DSML｜function_calls>",
      "<｜DSML｜tool_calls": "</｜DSML｜tool_calls>",
      '<｜DSML｜invoke name="': "</｜DSML｜invoke>",
      "<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>",
      "<｜tool▁call▁begin｜>": "<｜tool▁call▁end｜>",
    },
  },
  // vercel/ai#14720 (thoughts), kekzl/imp#768 (channels).
  "gpt-oss": { thoughts: THINK, calls: { "<|start|>": "<|call|>", "<|channel|>": "<|call|>" } },
  // earendil-works/pi#368.
  minimax: { thoughts: THINK, calls: { "<minimax:tool_call>": "</minimax:tool_call>" } },
};

/** Models borrow each other's markers, and Claude's. */
export const ANY_FAMILY: Markers = {
  thoughts: [],
  calls: {
    ...Object.fromEntries(Object.values(MARKERS).flatMap((row) => Object.entries(row.calls ?? {}))),
    '<invoke name="': "</invoke>",
  },
  writesJsonCalls: true,
};

const HIDES_MODEL = /^arn:(?!.*:(foundation-model|inference-profile)\/)/;

export function markersOf(modelId: string, family: ModelFamily | undefined): Markers {
  const none = { thoughts: [], calls: {}, writesJsonCalls: false };
  const isNamed = family !== undefined && family !== "other";
  // It may be Claude, which writes thought tags only when the caller's prompt asks for them.
  if (!isNamed && HIDES_MODEL.test(modelId)) return ANY_FAMILY;
  return { ...none, ...MARKERS[isNamed ? family : familyOf(modelId)] };
}
