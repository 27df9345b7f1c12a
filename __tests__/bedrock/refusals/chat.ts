import { createClient, createToolbox } from "converse-tools";
import { afterTest, assistant, blocksIn, call, endpoint, result, tool, user } from "../../support/helpers.js";

export const TOO_LONG = "Input is too long for requested model.";
export const UNHEARD_OF = "The quince is out of season.";

export const invalid = (message) => ({ error: { name: "ValidationException", message } });

/** An exchange in which a tool ran. */
export const lookedUp = (id = "a", text = "Receipt 4711.") => [
  user(`Look up ${id}.`),
  assistant(call(id, "look")),
  user(result(id, text)),
  assistant("Found it."),
];

/** A request's blocks, with those inside results. */
export const partsOf = ({ messages }) =>
  blocksIn(messages).flatMap((block) => [block, ...(block.toolResult?.content ?? [])]);
export const textOf = (request) =>
  partsOf(request)
    .flatMap(({ text, json }) => text ?? JSON.stringify(json) ?? [])
    .join("\n");
export const filesOf = (request) =>
  partsOf(request).flatMap(({ image, document }) => image ?? document ?? []);

export function anotherClient({ url }, config = {}) {
  const client = createClient({ endpoint: url, ...config });
  afterTest(() => client.destroy());
  return client;
}

/**
 * A chat with an endpoint that has one more rule: `refuse(request)` gives the words of a refusal, or nothing.
 * `ask(prompt, replies, options)` runs one turn of it, in which the model gives these replies and then "Done.".
 */
export async function startChat(run, refuse, { messages = [], ...settings } = {}) {
  let script = [];
  const bedrock = await endpoint((request) => {
    request.refusal = refuse(request) || undefined;
    return request.refusal ? invalid(request.refusal) : (script.shift() ?? "Done.");
  });

  async function ask(prompt, replies = [], options = {}) {
    script = [...replies];
    const start = bedrock.requests.length;
    const events = [];
    const outcome = await run({
      ...bedrock.options,
      toolbox: createToolbox([tool("look")]),
      ...(!settings.store && { messages }),
      prompt,
      onEvent: (event) => events.push(event),
      ...settings,
      ...options,
    }).catch((error) => error);
    messages = outcome.messages;
    const requests = bedrock.requests.slice(start);
    return {
      outcome,
      ending: outcome.status ?? outcome.code,
      codes: outcome.warnings?.map(({ code }) => code),
      events,
      requests,
      refusals: requests.flatMap(({ refusal }) => refusal ?? []),
      last: requests.at(-1),
    };
  }
  return { ask, bedrock };
}
