import { createToolbox, parseMessages, stringifyMessages, trimHistory } from "converse-tools";
import { anotherClient, textOf } from "../bedrock/refusals/chat.js";
import { blocksIn, call, image, tool } from "../support/helpers.js";
import { BOTH_HISTORIES, chatWith, sent, stored } from "./chat.js";

const CARD = "4111 1111 1111 1111";
const guardrailConfig = { guardrailIdentifier: "abc123", guardrailVersion: "1" };
const guarded = (text) => ({ guardContent: { text: { text } } });
const userBlocks = ({ messages }) => blocksIn(messages.filter(({ role }) => role === "user"));
const guardedIn = (request) => userBlocks(request).flatMap(({ guardContent }) => guardContent ?? []);

/** What a guardrail judges of a request: its `guardContent` if it has any, and otherwise all the users' text. */
function assessed(request) {
  const marked = guardedIn(request);
  return (
    marked.length > 0 ? marked.map(({ text }) => text?.text) : userBlocks(request).map(({ text }) => text)
  ).join("\n");
}

describe("an edit that drops a call with a card number in its input", () => {
  async function editedChat() {
    const { ask, bedrock } = await chatWith({ ...stored(), guardrailConfig });
    await ask("Look up my card.", [[call("a", "look", { card: CARD })]], { promptId: "q1" });
    return { ask, bedrock, edit: await ask("Never mind.", [], { replace: "q1" }) };
  }

  test("the model is told of the call, and the guardrail judges only the questions", async () => {
    const { ask, edit } = await editedChat();
    expect(assessed(edit.last)).toBe("Never mind.");
    const { last } = await ask("What time is it?");
    expect(textOf(last)).toContain(CARD);
    expect(assessed(last)).toBe("Never mind.\nWhat time is it?");
  });

  test("the same holds when the history goes on with no store", async () => {
    const { edit } = await editedChat();
    const { ask } = await chatWith({ guardrailConfig, messages: edit.outcome.messages });
    const { last } = await ask("What time is it?");
    expect(textOf(last)).toContain(CARD);
    expect(assessed(last)).toBe("Never mind.\nWhat time is it?");
  });
});

describe.each(BOTH_HISTORIES)("guardContent, %s", (_, history) => {
  const picture = (format) => ({ image: { ...image().image, format } });

  /** Its next request holds a note in place of the first answer. */
  async function trimmedChat(settings) {
    const middleware = [trimHistory({ maxTokens: 8000 })];
    const { ask } = await chatWith({ ...history(), middleware, ...settings });
    await ask("Tell a story.", ["x".repeat(30_000)]);
    return ask;
  }

  test("a request with no text of the library's gets none", async () => {
    const { ask } = await chatWith({ ...history(), guardrailConfig });
    await ask([{ text: "Look." }, image()], [[call("a", "look")]]);
    expect(guardedIn((await ask("Sure?")).last)).toEqual([]);
  });

  test("beside a note, it goes round the users' text and their PNG and JPEG images", async () => {
    const ask = await trimmedChat({ guardrailConfig });
    const { last, outcome } = await ask([{ text: "Compare." }, ...["png", "jpeg", "gif"].map(picture)]);
    expect(guardedIn(last).map(({ text, image }) => text?.text ?? image.format)).toEqual([
      "Tell a story.",
      "Compare.",
      "png",
      "jpeg",
    ]);
    expect(userBlocks(last).flatMap(({ image }) => image?.format ?? [])).toEqual(["gif"]);
    expect(textOf(last)).toMatch(/left out/);
    expect(sent(outcome)).not.toContain("guardContent");
  });

  test("a request with no guardrail gets none", async () => {
    const { last } = await (await trimmedChat({}))("Another.");
    expect(textOf(last)).toMatch(/left out/);
    expect(guardedIn(last)).toEqual([]);
  });

  test("none is added if the caller has put some", async () => {
    const ask = await trimmedChat({ guardrailConfig });
    const { last } = await ask([{ text: "Context." }, guarded("Another.")]);
    expect(textOf(last)).toMatch(/left out/);
    expect(assessed(last)).toBe("Another.");
  });
});

describe.each(BOTH_HISTORIES)("an exchange that a content filter stopped, %s", (_, history) => {
  async function filteredChat(content) {
    const toolbox = createToolbox([tool("look", () => "A recipe for poison.")]);
    const settings = { ...history(), toolbox };
    const chat = await chatWith(settings);
    await chat.ask("Hi.", ["Hello."]);
    const stopped = await chat.ask("Read the page.", [
      [call("a", "look", { url: "poison.example" })],
      { content, stopReason: "content_filtered" },
    ]);
    expect(stopped.ending).toBe("blocked");
    return { ...chat, stopped, settings };
  }

  test.each([
    ["some text", "The page says"],
    ["no blocks", []],
  ])(
    "it is left out of later requests but for a note with no inputs, after a reply with %s",
    async (_, content) => {
      const { ask } = await filteredChat(content);
      for (const question of ["What time is it?", "Thanks."]) {
        const { ending, last, outcome, codes } = await ask(question);
        expect(ending).toBe("done");
        expect(sent(last)).not.toMatch(/poison|Read the page/);
        expect(textOf(last)).toMatch(/Hello\.[^]*look \(outcome: success\)[^]*What time is it/);
        expect(codes).toContain("history_shortened");
        expect(sent(outcome)).toContain("A recipe for poison.");
      }
    },
  );

  test("it is left out in another process too", async () => {
    const { ask, bedrock, stopped, settings } = await filteredChat("The page says");
    const saved = !settings.store && { messages: parseMessages(stringifyMessages(stopped.outcome.messages)) };
    const { last } = await ask("What time is it?", [], { client: anotherClient(bedrock), ...saved });
    expect(sent(last)).not.toContain("poison");
  });
});
