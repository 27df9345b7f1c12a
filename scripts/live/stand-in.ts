import type { Responder } from "converse-tools/testing";
import { FACT } from "./compaction.js";
import type { Probe } from "./probes.js";

/** A script for the local endpoint that does what the probe asks of a model. */
export function standInFor({ cities, options }: Probe): Responder {
  return ({ toolConfig, outputConfig, additionalModelRequestFields, messages }, index) => {
    // As the summary and as the answer, it repeats the fact only if the request has it.
    if (options.compact)
      return JSON.stringify(messages).includes(FACT) ? `The code is ${FACT}.` : "I do not know.";
    const name = toolConfig?.tools?.[0]?.toolSpec?.name;
    if (options.output) {
      const input = { city: "Oslo" };
      return name && !outputConfig ? [{ toolUse: { name, input } }] : JSON.stringify(input);
    }
    if (index > 0 || cities.length === 0) return "It is sunny.";
    const calls = cities.map((city) => ({ toolUse: { name, input: { city } } }));
    const thought = { reasoningContent: { reasoningText: { text: "I need the tool.", signature: "c2ln" } } };
    return additionalModelRequestFields ? [thought, ...calls] : calls;
  };
}
