import type { Responder } from "converse-tools/testing";
import type { Probe } from "./probes.js";

/** A script for the local endpoint that does what the probe asks of a model. */
export function standInFor({ cities, options }: Probe): Responder {
  return ({ toolConfig, outputConfig, additionalModelRequestFields, system }, index) => {
    const name = toolConfig?.tools?.[0]?.toolSpec?.name;
    if (options.output) {
      const input = { city: "Oslo" };
      return name && !outputConfig ? [{ toolUse: { name, input } }] : JSON.stringify(input);
    }
    if (index > 0 || cities.length === 0) {
      const isCached = system?.some((block) => block.cachePoint);
      return { content: "It is sunny.", usage: isCached ? { cacheReadInputTokens: 5000 } : undefined };
    }
    const calls = cities.map((city) => ({ toolUse: { name, input: { city } } }));
    const thought = { reasoningContent: { reasoningText: { text: "I need the tool.", signature: "c2ln" } } };
    return additionalModelRequestFields ? [thought, ...calls] : calls;
  };
}
