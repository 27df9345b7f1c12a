import { createToolbox, memoryStore } from "converse-tools";
import {
  afterTest,
  assistant,
  BOTH_FORMS,
  call,
  CLAUDE,
  endpoint,
  gate,
  LLAMA,
  NOVA,
  play,
  streamed,
  tool,
  user,
} from "../../support/helpers.js";
import { anotherClient, lookedUp, startChat, textOf, TOO_LONG, UNHEARD_OF } from "./chat.js";

const sizeOf = ({ messages }) => JSON.stringify(messages).length;
const hasCalls = ({ messages }) => JSON.stringify(messages).includes('"toolUse"');
const isCached = (request) => JSON.stringify(request).includes("cachePoint");
const returning = (text) => ({ toolbox: createToolbox([tool("look", () => text)]) });

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("a prompt that is refused in unknown words is taken out of the history", async () => {
    const chat = await startChat(run, (request) => textOf(request).includes("quince") && UNHEARD_OF);
    await chat.ask("Hello.");
    expect((await chat.ask("A quince?")).ending).toBe("invalid_request");
    expect((await chat.ask("A pear?")).ending).toBe("done");
  });

  test("one chat's overflow takes nothing from another that opens alike", async () => {
    const opening = { messages: [user(`Handbook ${"h".repeat(15_000)}`), assistant("Read.")] };
    const chat = await startChat(run, (request) => sizeOf(request) > 30_000 && TOO_LONG);
    expect((await chat.ask("x".repeat(20_000), [], opening)).codes).toEqual(["history_shortened"]);
    expect(textOf((await chat.ask("Pay day?", [], opening)).last)).toContain("Handbook");
  });

  test("an overflow in unknown words is cured, and the chat is not refused again", async () => {
    const chat = await startChat(run, (request) => sizeOf(request) > 50_000 && UNHEARD_OF);
    expect((await chat.ask("Look.", [[call("a", "look")]], returning("x".repeat(90_000)))).ending).toBe(
      "done",
    );
    expect(await chat.ask("And?")).toMatchObject({ ending: "done", refusals: [] });
  });

  test("an unknown refusal and an overflow together are cured within eight extra requests", async () => {
    const messages = Array.from({ length: 40 }, (_, at) =>
      lookedUp(`a${at}`).with(-1, assistant("a".repeat(5000))),
    ).flat();
    const refuse = (request) =>
      hasCalls(request) ? "Blorp at messages.1" : sizeOf(request) > 6000 && TOO_LONG;
    const { ending, requests } = await (
      await startChat(run, refuse, { messages, cache: true, compact: false })
    ).ask("Go on.");
    expect(ending).toBe("done");
    expect(requests.length).toBeLessThanOrEqual(9);
  });

  test("many short results are shortened when nothing else is left to give up", async () => {
    const chat = await startChat(run, (request) => sizeOf(request) > 20_000 && TOO_LONG);
    const calls = Array.from({ length: 60 }, (_, at) => call(`a${at}`, "look"));
    expect((await chat.ask("Look.", [calls], returning("x".repeat(480)))).ending).toBe("done");
  });

  test("a key of a call's input is not taken for the setting of that name", async () => {
    const words = "Unsupported value at messages.1.content.0.toolUse.input.temperature: expected a number";
    const chat = await startChat(run, (request) => hasCalls(request) && words, { messages: lookedUp() });
    expect((await chat.ask("And?")).ending).toBe("done");
  });

  test("after a passing refusal, only that stored chat goes without the cache, and only for an hour", async () => {
    let refusals = 0;
    const settings = { store: memoryStore(), conversationId: "a", cache: true, system: "Help." };
    const chat = await startChat(run, () => refusals++ === 0 && UNHEARD_OF, settings);
    await chat.ask("Hi.");
    expect(isCached((await chat.ask("More.", [], { client: anotherClient(chat.bedrock) })).last)).toBe(false);
    expect(isCached((await chat.ask("Hi.", [], { conversationId: "b" })).last)).toBe(true);

    const clock = jest.spyOn(Date, "now").mockReturnValue(Date.now() + 3_600_001);
    afterTest(() => clock.mockRestore());
    expect(isCached((await chat.ask("Later.")).last)).toBe(true);
  });

  test("a fallback inherits a field that it sets to undefined", async () => {
    const guardrailConfig = { guardrailIdentifier: "g", guardrailVersion: "1" };
    const { requests } = await play(
      run,
      ({ modelId }) => (modelId === NOVA ? "Done." : { error: "ThrottlingException" }),
      {
        guardrailConfig,
        fallbackModels: [{ modelId: NOVA, guardrailConfig: undefined }],
      },
    );
    expect(requests.at(-1)).toMatchObject({ modelId: NOVA, guardrailConfig });
  });

  test("runs return to the first model while an earlier call to it is still out", async () => {
    const [asked, released] = [gate(), gate()];
    let isThrottled = true;
    const bedrock = await endpoint(async (request, index) => {
      if (index === 0) asked.open();
      if (index === 0) return released.opened;
      return isThrottled && request.modelId === CLAUDE ? { error: "ThrottlingException" } : "Done.";
    });
    const ask = () => run({ ...bedrock.options, prompt: "Hi.", fallbackModels: [{ modelId: NOVA }] });
    const slow = ask();
    await asked.opened;
    for (let runs = 0; runs < 3; runs++) await ask();
    isThrottled = false;
    expect((await ask()).modelId).toBe(CLAUDE);
    released.open("Done.");
    await slow;
  });

  test("one client's lack of caching does not reach the fallback's client", async () => {
    const denied = { name: "AccessDeniedException", message: "Your request did not allow prompt caching." };
    const west = await endpoint(["Done."]);
    await play(
      run,
      (_, index) => [{ error: denied }, [call("a", "look")]][index] ?? { error: "ThrottlingException" },
      {
        ...returning("Seen."),
        cache: true,
        store: memoryStore(),
        conversationId: "c",
        fallbackModels: [{ modelId: CLAUDE, client: west.client }],
      },
    );
    expect(isCached(west.requests)).toBe(true);
  });

  test.each([
    [LLAMA, '{"type": "function", "name": "look", "parameters": {}}<|eot_id|>', "Second."],
    [LLAMA, '{"parameters": {}, "name": "look"}', "Second."],
    [
      "moonshot.kimi-k2-thinking",
      "<|tool_call_begin|>tooluse_a1<|tool_call_argument_begin|>{}<|tool_call_end|>",
      "Second.",
    ],
    ["qwen.qwen3-32b-v1:0", "Done.\n</tool_call>", "Done.\n"],
  ])("on %s, %j does not pass as the answer", async (modelId, leaked, text) => {
    const { result } = await play(run, [leaked, "Second."], { modelId, ...returning("Seen.") });
    expect(result.text).toBe(text);
  });
});

test("a stream that ends before its usage does not count as blocked input", async () => {
  const reply = {
    content: "Mail {EMAIL}",
    stopReason: "guardrail_intervened",
    midway: { afterEvents: 4, cut: "end" },
  };
  expect((await play(streamed, [reply])).messages).toEqual([user("Hi."), assistant("Mail {EMAIL}")]);
});
