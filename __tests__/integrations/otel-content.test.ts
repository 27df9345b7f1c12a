import { createToolbox, pageResults, runConversation, trimHistory } from "converse-tools";
import { tracing } from "converse-tools/otel";
import { assistant, call, play, tool, user } from "../support/helpers.js";
import { startTracer } from "../support/tracer.js";

const NUMBERS = "converse_tools.input.message_numbers";

/** A run of so many calls. `sent` is what the trace should tell: each request as it came out of `middleware`. */
async function traced(steps, middleware = [], options = {}) {
  const { tracer, spans } = startTracer({ global: false });
  const script = [...Array.from({ length: steps }, (_, at) => [call(`c${at}`, "t")]), "Done."];
  const { requests, result } = await play(runConversation, script, {
    toolbox: createToolbox([tool("t", () => "word ".repeat(200))]),
    maxSteps: steps + 1,
    cache: false,
    middleware: [...middleware, tracing({ tracer, recordContent: true })],
    ...options,
  });
  expect(result.status).toBe("done");
  const chats = spans().flatMap(({ name, attributes }) => (name.startsWith("chat") ? [attributes] : []));
  return { chats, sent: requests.map(({ messages }) => messages.map(({ content }) => content.map(gistOf))) };
}

const gistOf = ({ text, toolUse, toolResult }) => text ?? toolUse?.toolUseId ?? toolResult.content[0].text;

/** As a reader of the trace would do it. */
function requestsIn(chats) {
  const all = chats.flatMap((chat) => JSON.parse(chat["gen_ai.input.messages"]));
  return chats.map((chat) =>
    chat[NUMBERS].split(",")
      .map((range) => range.split("-").map(Number))
      .flatMap(([first, last = first]) => all.slice(first, last + 1))
      .map(({ parts }) => parts.map(({ content, response, id }) => content ?? response ?? id)),
  );
}

function changingInPlace() {
  const note = { text: "" };
  return {
    model(request, next, run) {
      note.text = `It is step ${run.step}.`;
      const [first, ...rest] = request.messages;
      return next({ ...request, messages: [{ ...first, content: [note, ...first.content] }, ...rest] });
    },
  };
}

test.each([
  ["no hook", () => []],
  ["pageResults", () => [pageResults({ previewChars: 100 })]],
  ["trimHistory", () => [trimHistory({ maxTokens: 1500 })]],
  ["a hook that changes the first message in place", () => [changingInPlace()]],
  ["a hook that copies the history", () => [{ model: (request, next) => next(structuredClone(request)) }]],
])("with %s, the spans tell every request, and hold few messages twice", async (_, middleware) => {
  const { chats, sent } = await traced(20, middleware());
  expect(requestsIn(chats)).toEqual(sent);
  expect(chats.flatMap((chat) => JSON.parse(chat["gen_ai.input.messages"])).length).toBeLessThan(4 * 20);
});

test("the first span holds the whole history, and a message that is repeated breaks no range", async () => {
  const messages = [user("Yes."), assistant("Sure?"), user("Yes."), assistant("Sure?")];
  const { chats } = await traced(1, [], { messages, prompt: "Yes." });
  expect(chats.map((chat) => [JSON.parse(chat["gen_ai.input.messages"]).length, chat[NUMBERS]])).toEqual([
    [5, "0-4"],
    [2, "0-6"],
  ]);
});
