import {
  createToolbox,
  toolContent,
  type ConversationOptions,
  type ConversationResult,
} from "converse-tools";
import type { Traits } from "../../lib/bedrock/families/families.js";
import { COMPACTION } from "./compaction.js";

/** One small conversation. */
export interface Probe {
  name: string;
  /** The columns of the family table that it tries. */
  traits: (keyof Traits)[];
  options: Partial<ConversationOptions>;
  /** The cities that the model should look up. */
  cities: string[];
  isStreamed?: boolean;
  /** The code of a warning that is no sign of trouble here. */
  expectedWarning?: string;
  /** What else the result must show, where the table says yes. */
  shows?: (result: ConversationResult) => unknown;
}

const RED_SQUARE = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEX/AAAZ4gk3AAAAD0lEQVR4nGNgGAWjgHwAAAJAAAFZNqEDAAAAAElFTkSuQmCC",
  "base64",
);
const CITY = {
  type: "object",
  properties: { city: { type: "string" } },
  required: ["city"],
  additionalProperties: false,
} as const;

function weather(run: () => unknown = () => "Sunny.", strict?: boolean) {
  const description = "Gives the weather in one city.";
  return createToolbox([{ name: "weather", description, inputSchema: CITY, strict, run }]);
}

function lookUp(name: string, traits: Probe["traits"], options: Probe["options"] = {}): Probe {
  const prompt = "Look up the weather in Oslo once, and tell me in one sentence what you got.";
  return { name, traits, cities: ["Oslo"], options: { prompt, toolbox: weather(), ...options } };
}

function failToLookUp(): never {
  throw new Error("The station is closed.");
}

/** Other families reason without being asked, or not at all. */
function thinkingFor(modelId: string): Probe["options"] {
  if (!modelId.includes("claude")) return {};
  const isAdaptive = /claude-[a-z]+-(4-[6-9]|[5-9])/.test(modelId);
  if (isAdaptive) return { additionalModelRequestFields: { thinking: { type: "adaptive" } } };
  return { additionalModelRequestFields: { thinking: { type: "enabled", budget_tokens: 1024 } } };
}

export function probesFor(modelId: string): Probe[] {
  const image = { format: "png", source: { bytes: RED_SQUARE } } as const;
  const document = { format: "txt", name: "Forecast", source: { bytes: Buffer.from("Sunny.") } } as const;
  // Some models cache no prefix under 4,096 tokens.
  const system = "Be brief, and report only what the tools say. ".repeat(500);
  return [
    { name: "plain answer", traits: [], cities: [], options: { prompt: "Say hello." } },
    {
      ...lookUp("parallel calls", [], { prompt: "Look up the weather in Oslo and in Lima, both at once." }),
      cities: ["Oslo", "Lima"],
      shows: ({ steps }) => steps === 2,
    },
    lookUp("error result", ["resultStatus"], { toolbox: weather(failToLookUp) }),
    { ...lookUp("streaming", ["streamsTools"]), isStreamed: true },
    lookUp("thinking", ["thinking", "signedReasoning"], thinkingFor(modelId)),
    lookUp("image in a result", ["image"], { toolbox: weather(() => toolContent([{ image }])) }),
    lookUp("document in a result", ["document"], { toolbox: weather(() => toolContent([{ document }])) }),
    lookUp("any tool forced", ["choiceAny"], { toolConfig: { toolChoice: { any: {} } } }),
    lookUp("one tool forced", ["choiceTool"], { toolConfig: { toolChoice: { tool: { name: "weather" } } } }),
    {
      ...lookUp("caching", ["cache"], { system, cache: true }),
      shows: ({ usage }) => usage.cacheReadInputTokens,
    },
    {
      // Another prefix, so that it cannot read what the probe before it wrote.
      ...lookUp("default cache points", ["cache"], { system: `You report the weather. ${system}` }),
      shows: ({ usage }) => usage.cacheReadInputTokens,
    },
    lookUp("strict tools", ["strictTools"], { toolbox: weather(undefined, true) }),
    {
      name: "typed output",
      traits: ["nativeOutput"],
      cities: [],
      options: { prompt: "Name the capital of Norway.", output: CITY },
    },
    COMPACTION,
  ];
}
