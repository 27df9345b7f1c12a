import { readPrompt, SCRIPTS } from "../workload/scripts.mjs";
import { RESULT_MARK, TOOLS } from "../workload/tools.mjs";
import { encodeStream, encodeWhole, toolUseIdAt } from "./encode.mjs";

// Encoded before the first request, so that no contestant waits for it.
const BODIES = new Map(
  Object.entries(SCRIPTS).map(([name, build]) => [
    name,
    build().map((reply, step, replies) => ({
      whole: encodeWhole(reply, toolUseIdAt(step)),
      stream: encodeStream(reply, toolUseIdAt(step)),
      earlierCalls: replies.slice(0, step).filter(({ call }) => call).length,
    })),
  ]),
);

/** Searches the request's text rather than parsing it, to leave the CPU to the contestant. */
export function respond({ url, headers }, text) {
  const { script, streamed } = readPrompt(text);
  const step = occurrences(text, '"role":"assistant"');
  const bodies = BODIES.get(script)?.[step];

  if (!bodies) return refusal("The history does not follow a script from its start.");
  if (!headers.authorization?.startsWith("AWS4-HMAC-SHA256")) return refusal("The request is not signed.");
  if (!url.endsWith(streamed ? "/converse-stream" : "/converse")) return refusal("Wrong operation.");
  if (occurrences(text, '"toolSpec"') < TOOLS.length) return refusal("Tools are missing.");
  if (occurrences(text, RESULT_MARK) !== bodies.earlierCalls)
    return refusal("A tool result is missing, an error, or cut.");

  const type = streamed ? "application/vnd.amazon.eventstream" : "application/json";
  return { status: 200, headers: { "content-type": type }, body: streamed ? bodies.stream : bodies.whole };
}

function refusal(message) {
  const headers = { "content-type": "application/json", "x-amzn-errortype": "ValidationException" };
  return { status: 400, headers, body: JSON.stringify({ message }) };
}

function occurrences(text, part) {
  let count = 0;
  for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + part.length)) count++;
  return count;
}
