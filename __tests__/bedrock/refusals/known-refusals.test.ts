import { createToolbox, toolContent } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import { startDynamo } from "../../support/dynamo.js";
import {
  assistant,
  BOTH_FORMS,
  call,
  document,
  image,
  NEWEST_CLAUDE,
  opaqueArn,
  play,
  result,
  thought,
  tool,
  user,
} from "../../support/helpers.js";
import { anotherClient, filesOf, partsOf, startChat } from "./chat.js";

const PNG = Uint8Array.of(0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a);
const JPEG = Uint8Array.of(0xff, 0xd8, 0xff, 0xe0);

const range = (length) => Array.from({ length }, (_, index) => index + 1);
const returning = (...parts) => createToolbox([tool("look", () => toolContent(parts))]);
const sizesOf = (request) => filesOf(request).map(({ source }) => source.bytes.length);
const reasoningOf = (request) => partsOf(request).filter((block) => block.reasoningContent);
/** Each screenshot has its number as its size. */
const screenshots = (count) =>
  range(count).flatMap((n) => [
    user(`Take screenshot ${n}.`),
    assistant(call(`s${n}`, "look")),
    user({ toolResult: { toolUseId: `s${n}`, content: [image(n)] } }),
    assistant("Taken."),
  ]);

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test('a call whose input has a nested key "" is accepted at the first try', async () => {
    const refuse = ({ messages }) =>
      JSON.stringify(messages).includes('"":') &&
      "The format of the value at messages.1.content.0.toolUse.input is invalid.";
    const { ask } = await startChat(run, refuse);
    const turn = await ask("Look it up.", [[call("a", "look", { rows: [{ "": 1 }] })]]);
    expect(turn).toMatchObject({ ending: "done", refusals: [] });
  });

  test("text after a call is accepted at the first try, with signed reasoning intact", async () => {
    const refuse = ({ messages }) =>
      messages.some(({ content }) => content.some((block) => block.toolUse) && content.at(-1).text) &&
      "This model does not support assistant message prefill.";
    const { ask } = await startChat(run, refuse, { modelId: NEWEST_CLAUDE });
    const { refusals, last } = await ask("Look it up.", [
      [thought("One.", "first"), call("a", "look"), { text: "Looking." }],
      [thought("Two.", "second"), call("b", "look"), { text: "Again." }],
    ]);
    expect(refusals).toEqual([]);
    expect(reasoningOf(last)).toEqual([thought("One.", "first"), thought("Two.", "second")]);
  });

  describe("too many screenshots", () => {
    function refuse(request) {
      const { length } = filesOf(request);
      return length > 20 && `too many images and documents: ${length} + 0 > 20`;
    }
    const start = () => startChat(run, refuse, { messages: screenshots(20), toolbox: returning(image(21)) });

    test("the oldest gives way to the 21st, with a warning", async () => {
      const { last, codes } = await (await start()).ask("One more.", [[call("a", "look")]]);
      expect(sizesOf(last)).toEqual(range(21).slice(1));
      expect(codes).toEqual(["file_left_out"]);
    });

    test("the 22nd is seen with no refusal", async () => {
      const { ask } = await start();
      await ask("One more.", [[call("a", "look")]]);
      const { refusals, last } = await ask("Another.", [[call("b", "look")]], {
        toolbox: returning(image(22)),
      });
      expect(refusals).toEqual([]);
      expect(sizesOf(last)).toContain(22);
    });
  });

  test("100 images that are refused one at a time cost eight extra requests at most, once", async () => {
    function refuse({ messages }) {
      const index = messages.findIndex((message) => sizesOf({ messages: [message] }).some((n) => n <= 80));
      return (
        index >= 0 && `messages.${index}.content.0.toolResult.content.0.image.source: Could not process image`
      );
    }
    const { ask } = await startChat(run, refuse, { messages: screenshots(100) });
    const first = await ask("What do you see?");
    expect(first.ending).toBe("done");
    expect(first.refusals.length).toBeLessThanOrEqual(8);
    expect(sizesOf(first.last)).toContain(100);
    expect(await ask("And now?")).toMatchObject({ ending: "done", refusals: [] });
  });

  test("six documents in one question are an invalid_request, and nothing is sent", async () => {
    const prompt = [{ text: "Compare these." }, ...range(6).map((n) => document(`Part ${n}`))];
    const { error, requests } = await play(run, ["Done."], { prompt });
    expect(error.code).toBe("invalid_request");
    expect(requests).toEqual([]);
  });

  test("a question's image with the format JPEG is sent", async () => {
    const prompt = [{ text: "What is this?" }, { image: { format: "JPEG", source: { bytes: JPEG } } }];
    const { requests } = await play(run, ["Done."], { prompt });
    expect(filesOf(requests[0])).toEqual([{ format: "jpeg", source: { bytes: JPEG } }]);
  });

  test("a tool's PNG that is labelled jpeg is sent as PNG", async () => {
    const toolbox = returning({ image: { format: "jpeg", source: { bytes: PNG } } });
    const { requests } = await play(run, [[call("a", "look")], "Done."], { toolbox });
    expect(filesOf(requests[1])).toEqual([{ format: "png", source: { bytes: PNG } }]);
  });

  test("a change of system costs one refusal, and later reasoning is sent", async () => {
    const { ask } = await startChat(run, () => false, { modelId: NEWEST_CLAUDE, system: "Be brief." });
    const answer = (n) => [[thought(`Thought ${n}.`, `signature${n}`), { text: "Done." }]];
    await ask("One?", answer(1), { system: "Be kind." });
    const turns = [await ask("Two?", answer(2)), await ask("Three?", answer(3)), await ask("Four?")];
    expect(turns.map(({ refusals }) => refusals.length)).toEqual([1, 0, 0]);
    expect(reasoningOf(turns[2].last)).toEqual([answer(2)[0][0], answer(3)[0][0]]);
  });

  test("one client is refused caching, and another still caches on the same model id", async () => {
    const { ask, bedrock } = await startChat(run, () => false, { modelId: opaqueArn(), cache: true });
    const caches = ({ last }) => partsOf(last).some((block) => block.cachePoint);
    const message = "You invoked an unsupported model or your request did not allow prompt caching.";
    await ask("One?", [{ error: { name: "AccessDeniedException", message } }]);
    expect(caches(await ask("Two?", [], { messages: [] }))).toBe(false);
    expect(caches(await ask("Two?", [], { messages: [], client: anotherClient(bedrock) }))).toBe(true);
  });

  test("with recover: false, a known refusal is still cured", async () => {
    const refuse = (request) =>
      partsOf(request).some(({ toolResult }) => toolResult?.status) &&
      "This model doesn't support the status field. Remove status and try again.";
    const messages = [user("Look."), assistant(call("a", "look")), user(result("a", "No.", "error"))];
    const { ask } = await startChat(run, refuse, { messages, modelId: opaqueArn(), recover: false });
    expect(await ask(undefined)).toMatchObject({ ending: "done", codes: [] });
  });

  describe("an error names its cause, and does not say to call again later", () => {
    function expectNamed(error, cause) {
      expect(error).toMatchObject({ code: "invalid_request", message: expect.stringMatching(cause) });
      expect(error.message).not.toMatch(/later|wait|call again/i);
    }

    test("maxTokens leaves no room for a short prompt", async () => {
      const words = "input length and `max_tokens` exceed context limit: 12 + 200000 > 200000";
      const { ask } = await startChat(run, () => words, { inferenceConfig: { maxTokens: 200_000 } });
      expectNamed((await ask("Hi.")).outcome, /inferenceConfig\.maxTokens/);
    });

    test("the client has half of its credentials", async () => {
      const { ask, bedrock } = await startChat(run, () => false);
      const client = anotherClient(bedrock, { credentials: { accessKeyId: "half" } });
      expectNamed((await ask("Hi.", [], { client })).outcome, /secretAccessKey/);
    });

    test("the client's key cannot stand in a header", async () => {
      const { ask, bedrock } = await startChat(run, () => false);
      const client = anotherClient(bedrock, { credentials: { accessKeyId: "a\nb", secretAccessKey: "c" } });
      expectNamed((await ask("Hi.", [], { client })).outcome, /header/i);
    });

    test("the store's table is missing", async () => {
      const store = dynamoStore({ client: (await startDynamo()).client, tableName: "absent" });
      const { error } = await play(run, [], { store, conversationId: "chat" });
      expectNamed(error, /"absent" does not exist/);
    });
  });
});
