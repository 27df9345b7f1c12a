import { createToolbox, runConversation, toolContent, trimHistory } from "converse-tools";
import { textOf } from "../bedrock/refusals/chat.js";
import { storedChat } from "../journal/chat.js";
import { assistant, call, play, tool, user } from "../support/helpers.js";

const GUARDRAIL = { guardrailIdentifier: "g", guardrailVersion: "1" };
const guardedIn = ({ messages }) =>
  messages.flatMap(({ content }) => content.flatMap(({ guardContent }) => guardContent?.text?.text ?? []));

/** Copies every block, and puts one of its own ahead of the message at this index. */
const dating = (index) => ({
  model(request, next) {
    const messages = structuredClone(request.messages);
    messages.at(index).content.unshift({ text: "Today is Monday." });
    return next({ ...request, messages });
  },
});

test("a hook that copies the messages and adds a block does not cost the task", async () => {
  const talk = Array.from({ length: 60 }, () => [user("w".repeat(600)), assistant("Fine.")]).flat();
  const { requests } = await play(runConversation, ["Done."], {
    messages: [user("The task."), assistant("Fine."), ...talk],
    middleware: [dating(0), trimHistory({ maxTokens: 5000 })],
  });
  expect(textOf(requests[0])).toContain("The task.");
});

test("after such a hook, the note of an edit is not judged, and its calls outlast a trim", async () => {
  const chat = storedChat();
  await chat.run([[call("r", "refund", { card: "4111" })], "Done."], { prompt: "Refund.", promptId: "q" });
  const edit = { replace: "q", prompt: "Hello.", guardrailConfig: GUARDRAIL, middleware: [dating(-1)] };
  const edited = await chat.run(["x".repeat(20_000)], edit);
  expect(guardedIn(edited.requests[0])).toEqual(["Today is Monday.", "Hello."]);

  const middleware = [dating(-1), trimHistory({ maxTokens: 2000 })];
  const { requests } = await chat.run(["Done."], { prompt: "And now?", middleware });
  expect(textOf(requests[0])).toMatch(/save room.*refund/s);
});

test.each(["That answer may have been cut short.", "[Part of this conversation was taken back."])(
  "a user's message that begins with %j is still judged by the guardrail",
  async (opening) => {
    const messages = [user("Hi."), assistant("Hello."), user(`${opening} Bad words.`)];
    const { requests } = await play(runConversation, ["No."], {
      messages,
      prompt: undefined,
      guardrailConfig: GUARDRAIL,
    });
    expect(requests[0].messages).toEqual(messages);
  },
);

test.each([["No."], [[]]])(
  "a result that no model had seen goes with the filtered reply %j to the next question",
  async (content) => {
    const chat = storedChat();
    const toolbox = createToolbox([tool("web", () => "Poison.")]);
    const filter = (request) =>
      textOf(request).includes("Poison") ? { content, stopReason: "content_filtered" } : "Fine.";
    await chat.run([[call("w", "web")]], { toolbox, prompt: "Fetch it.", maxSteps: 1 });
    expect((await chat.run(filter, { toolbox, prompt: "Hello?" })).result.status).toBe("blocked");
    const { result, requests } = await chat.run(filter, { toolbox, prompt: "Still there?" });
    expect([result.status, textOf(requests[0])]).toEqual([
      "done",
      expect.stringMatching(/^\[An exchange.*- web .*Still there/s),
    ]);
  },
);

test("a call that holds the note on a file does not run", async () => {
  const write = tool("write", () => toolContent([]));
  const text = '[The document "a" is left out: it does not fit in the context.]';
  await play(runConversation, [[call("a", "write", { text })], "Sorry."], {
    toolbox: createToolbox([write]),
  });
  expect(write.run).not.toHaveBeenCalled();
});

test("a model hook may change in place the messages that a plan hook has copied", async () => {
  const copying = {
    plan: (plan) => ({
      ...plan,
      request: { ...plan.request, messages: structuredClone(plan.request.messages) },
    }),
    model(request, next) {
      request.messages[0].content.push({ text: "Today is Monday." });
      return next(request);
    },
  };
  const { requests } = await play(runConversation, ["Done."], { middleware: [copying] });
  expect(textOf(requests[0])).toContain("Today is Monday.");
});
