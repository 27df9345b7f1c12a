import { memoryStore } from "converse-tools";
import { anotherClient, filesOf, textOf, UNHEARD_OF } from "../bedrock/refusals/chat.js";
import { setClock, textsIn } from "../journal/chat.js";
import { assistant, image, user } from "../support/helpers.js";
import { BOTH_HISTORIES, chatWith, contextOf, HOUR_MS, sent, stored } from "./chat.js";

const BLOCKED = { content: "Sorry.", stopReason: "guardrail_intervened", usage: { outputTokens: 2 } };
const FILTERED = { content: "No.", stopReason: "content_filtered" };

/** Three answered questions with an image each, and a fourth that is refused in unknown words until they are gone. */
async function chatWithGuess(settings, replies = []) {
  let isOdd = false;
  const chat = await chatWith(
    { ...settings, cache: true },
    (request) => isOdd && filesOf(request).length > 0 && UNHEARD_OF,
  );
  for (const size of [3, 4, 5])
    await chat.ask([{ text: "See. ".repeat(1000) }, image(size)], [`Seen ${size}.`]);
  isOdd = true;
  const guessed = await chat.ask("Compare them.", replies);
  isOdd = false;
  expect(filesOf(guessed.last)).toEqual([]);
  return { ...chat, guessed };
}

describe.each(BOTH_HISTORIES)("a guess, %s", (_, history) => {
  test("it holds for the next question within the hour", async () => {
    const { ask } = await chatWithGuess(history());
    setClock(Date.now() + HOUR_MS - 60_000);
    const { last, codes } = await ask("And now?");
    expect(filesOf(last)).toEqual([]);
    expect(codes).toContain("request_simplified");
  });

  test("it ends after an hour, however busy the chat is", async () => {
    const { ask } = await chatWithGuess(history());
    setClock(Date.now() + HOUR_MS - 60_000);
    await ask("And now?");
    setClock(Date.now() + 120_000);
    expect(filesOf((await ask("And now?")).last)).toHaveLength(3);
  });

  test("the next day, every image is sent again, with cache points", async () => {
    const { ask } = await chatWithGuess(history());
    setClock(Date.now() + 24 * HOUR_MS);
    const { last, codes } = await ask("Good morning.");
    expect(filesOf(last)).toHaveLength(3);
    expect(sent(last)).toContain("cachePoint");
    expect(codes).toEqual([]);
  });

  test.each([
    ["a guardrail", BLOCKED],
    ["a content filter", FILTERED],
  ])("it is not kept if %s blocked the reply", async (_, reply) => {
    const { ask, guessed } = await chatWithGuess(history(), [reply]);
    expect(guessed.ending).toBe("blocked");
    expect(filesOf((await ask("And now?")).last)).toHaveLength(3);
  });

  test("it is not kept if the request then failed", async () => {
    const { ask, guessed } = await chatWithGuess(history(), [{ error: "AccessDeniedException" }]);
    expect(guessed.ending).toBe("access_denied");
    expect(filesOf((await ask("And now?")).last)).toHaveLength(3);
  });
});

describe("going back", () => {
  const long = (word) => `${word} `.repeat(300);

  async function overflowedChat() {
    const { ask } = await chatWith(stored(), contextOf(4000));
    const turns = [];
    for (const [index, word] of ["one", "two", "three", "four", "five"].entries())
      turns.push(await ask("continue", [long(word)], { promptId: `q${index + 1}` }));
    expect(turns.at(-1).codes).toContain("history_shortened");
    return ask;
  }

  test("after an edit of the first question, the model gets the whole short history", async () => {
    const ask = await overflowedChat();
    await ask("continue", ["A."], { replace: "q1" });
    await ask("continue", ["B."]);
    const { last, codes } = await ask("continue");
    expect(textsIn(last.messages)).toEqual(["continue", "A.", "continue", "B.", "continue"]);
    expect(codes).toEqual([]);
  });

  test.each([
    ["an edit", "continue", { replace: "q2" }],
    ["a regenerate", undefined, { regenerate: "q2" }],
  ])("%s brings back what only later questions had pushed out", async (_, prompt, options) => {
    const ask = await overflowedChat();
    const { last, codes } = await ask(prompt, [], options);
    expect(textsIn(last.messages)).toEqual(["continue", long("one"), "continue"]);
    expect(codes).toEqual([]);
  });

  test("a caller who starts the same chat anew with no store gets the whole short history", async () => {
    const { ask } = await chatWith({}, contextOf(4000));
    for (const word of ["one", "two", "three", "four", "five"]) await ask("continue", [long(word)]);
    await ask("continue", ["A."], { messages: [] });
    await ask("continue", ["B."]);
    expect(textsIn((await ask("continue")).last.messages)).toEqual([
      "continue",
      "A.",
      "continue",
      "B.",
      "continue",
    ]);
  });
});

describe("what one conversation learns", () => {
  const start = [user("See.", image()), assistant("Seen.")];

  async function afterRefusal(settings) {
    let isOdd = false;
    const chat = await chatWith(settings, (request) => isOdd && filesOf(request).length > 0 && UNHEARD_OF);
    await chat.ask(start[0].content, ["Seen."]);
    isOdd = true;
    expect(filesOf((await chat.ask("Sure?", ["Yes."])).last)).toEqual([]);
    isOdd = false;
    return chat;
  }

  test("it does not reach a plain history that begins with the same words", async () => {
    const { ask } = await afterRefusal({});
    expect(filesOf((await ask("Sure?", ["Quite."], { messages: start })).last)).toHaveLength(1);
    expect(filesOf((await ask("Really?")).last)).toHaveLength(1);
  });

  test("it does not reach a stored conversation that is the same word for word", async () => {
    const { ask } = await afterRefusal({ store: memoryStore(), conversationId: "c" });
    const other = { conversationId: "other" };
    await ask(start[0].content, ["Seen."], other);
    await ask("Sure?", ["Yes."], other);
    const { last, codes } = await ask("Really?", [], other);
    expect(filesOf(last)).toHaveLength(1);
    expect(codes).toEqual([]);
  });

  test("with a store, it holds on another client", async () => {
    const { ask, bedrock } = await afterRefusal(stored());
    const { last } = await ask("Really?", [], { client: anotherClient(bedrock) });
    expect(filesOf(last)).toEqual([]);
    expect(textOf(last)).toContain("See.");
  });
});
