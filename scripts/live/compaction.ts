import type { Message } from "@aws-sdk/client-bedrock-runtime";
import type { ConversationResult } from "converse-tools";
import type { Probe } from "./probes.js";

export const FACT = "RC-48213";

const said = (role: Message["role"], text: string): Message => ({ role, content: [{ text }] });

const report = (depot: number) => [
  said("user", `How is depot ${depot} doing?`),
  said("assistant", `At depot ${depot}, every parcel was scanned and sent on in good time. `.repeat(30)),
];

// The model says the fact, since a user's own words are kept whatever the summary holds.
const HISTORY = [
  said("user", "Choose a release code for my shipment. I will ask you for it later."),
  said("assistant", `The release code is ${FACT}.`),
  ...Array.from({ length: 12 }, (_, index) => report(index + 1)).flat(),
];

const statesFact = ({ role, content = [] }: Message) =>
  role === "assistant" && content.some(({ text }) => text?.includes(FACT));

/** The last message is the answer. */
const lacksOriginal = ({ compacted }: ConversationResult) =>
  compacted && !compacted.slice(0, -1).some(statesFact);

/** A history that is over the threshold, and a question that only its summary can answer. */
export const COMPACTION: Probe = {
  name: "a fact from a summary",
  traits: [],
  cities: [],
  options: { messages: HISTORY, prompt: "What is the release code?", compact: { atTokens: 4000 } },
  expectedWarning: "history_shortened",
  shows: (result) => result.status === "done" && result.text.includes(FACT) && lacksOriginal(result),
};
