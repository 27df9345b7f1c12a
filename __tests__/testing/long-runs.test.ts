import { ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { startLocalBedrock } from "../../lib/testing/index.js";
import { afterTest, assistant, call, user } from "../support/helpers.js";

const SONNET = "us.anthropic.claude-sonnet-4-6";
const MINUTE = 60_000;
const POINT = { cachePoint: { type: "default" } };
const TOOLS = [{ toolSpec: { name: "t", inputSchema: { json: { type: "object" } } } }];
const text = (tokens: number, letter = "a") => ({ text: letter.repeat(4 * tokens) });
const asking = (...blocks) => ({ messages: [user(...blocks)] });

async function start(options, script: Parameters<typeof startLocalBedrock>[0] = () => "Yes.") {
  const bedrock = await startLocalBedrock(script, options);
  afterTest(() => bedrock.close());
  const send = (fields) => bedrock.client.send(new ConverseCommand({ modelId: SONNET, ...fields }));
  /** Uncached, written and read tokens. */
  async function split(fields) {
    const { usage } = await send(fields);
    return [usage?.inputTokens, usage?.cacheWriteInputTokens, usage?.cacheReadInputTokens];
  }
  return { bedrock, send, split };
}

afterEach(() => jest.restoreAllMocks());

describe("cache", () => {
  const cached = asking(text(2000), POINT, text(10));

  test("writes a prefix, reads it, and counts only the rest as input", async () => {
    const { bedrock, split } = await start({ cache: true });
    expect(await split(cached)).toEqual([10, 2000, 0]);
    expect(await split(cached)).toEqual([10, 0, 2000]);
    expect(await split(asking(text(2000), text(10), POINT))).toEqual([0, 10, 2000]);
    expect(bedrock.requests[2]?.usage?.totalTokens).toBe(2011);
  });

  test("is off by default", async () => {
    const { split } = await start({});
    expect(await split(cached)).toEqual([2010, undefined, undefined]);
  });

  test.each([
    ["other text", asking(text(2000, "b"), POINT)],
    ["another model id", { ...cached, modelId: "eu.anthropic.claude-sonnet-4-6" }],
    ["a system prompt", { ...cached, system: [text(1)] }],
    ["tools", { ...cached, toolConfig: { tools: TOOLS } }],
    ["no point", asking(text(2000))],
  ])("misses with %s", async (_, changed) => {
    const { split } = await start({ cache: true });
    await split(cached);
    expect((await split(changed))[2]).toBe(0);
  });

  test.each([
    [20, 2000],
    [21, 0],
  ])("a point %i blocks later reads %i tokens", async (blocks, read) => {
    const { split } = await start({ cache: true });
    await split(cached);
    expect((await split(asking(text(2000), ...Array(blocks).fill(text(1)), POINT)))[2]).toBe(read);
  });

  test.each([
    [SONNET, 1024],
    ["us.anthropic.claude-haiku-4-5-20251001-v1:0", 4096],
    ["us.anthropic.claude-opus-5", 512],
    ["us.amazon.nova-2-lite-v1:0", 1000],
    ["profile", 4096],
  ])("%s caches from %i tokens", async (modelId, least) => {
    const { split } = await start({ cache: true, models: { profile: "anthropic.claude-opus-4-7" } });
    expect(await split({ modelId, ...asking(text(least - 1), POINT) })).toEqual([least - 1, 0, 0]);
    expect(await split({ modelId, ...asking(text(least), POINT) })).toEqual([0, least, 0]);
  });

  test.each([
    [undefined, 5],
    ["1h", 60],
  ])("with a ttl of %s it lives %i minutes from its last hit", async (ttl, minutes) => {
    const { split } = await start({ cache: true });
    const request = asking(text(2000), { cachePoint: { type: "default", ttl } });
    let now = Date.now();
    jest.spyOn(Date, "now").mockImplementation(() => now);
    const reads: unknown[] = [];
    for (const wait of [0, minutes - 1, minutes - 1, minutes]) {
      now += wait * MINUTE;
      reads.push((await split(request))[2]);
    }
    expect(reads).toEqual([0, 2000, 2000, 0]);
  });

  test.each([
    [{ toolConfig: { tools: TOOLS, toolChoice: { any: {} } } }],
    [{ additionalModelRequestFields: { thinking: { type: "adaptive" } } }],
  ])("%j loses the messages, and keeps the tools and system", async (change) => {
    const { split } = await start({ cache: true });
    const request = { ...cached, system: [text(1500), POINT], toolConfig: { tools: TOOLS } };
    const [, written = 0] = await split(request);
    expect(await split({ ...request, ...change })).toEqual([10, 2000, written - 2000]);
  });

  test("a failed request caches nothing", async () => {
    const { send, split } = await start({ cache: true }, [{ error: "ValidationException" }, "Yes."]);
    await expect(send(cached)).rejects.toThrow();
    expect(await split(cached)).toEqual([10, 2000, 0]);
  });
});

describe("tokens", () => {
  test("contextTokens refuses a longer request, cached or not, and uses up no reply", async () => {
    const { bedrock, send } = await start({ cache: true, contextTokens: 2000 }, ["One.", "Two."]);
    const message = "Input is too long for requested model.";
    await send(asking(text(2000), POINT));
    await expect(send(asking(text(2000), POINT, text(1)))).rejects.toMatchObject({
      name: "ValidationException",
      message,
    });
    expect(bedrock.requests[1]?.refusal).toBe(message);
    expect((await send(asking(text(1)))).output?.message?.content).toEqual([{ text: "Two." }]);
  });

  test("an image is 1,600 tokens, in a result too", async () => {
    const { split } = await start({});
    const image = { image: { format: "png", source: { bytes: Buffer.alloc(100_000, 1) } } };
    const answered = (...content) => ({
      toolConfig: { tools: TOOLS },
      messages: [user("Hi."), assistant(call("a", "t")), user({ toolResult: { toolUseId: "a", content } })],
    });
    expect((await split(asking(text(5), image)))[0]).toBe(1605);
    expect((await split(answered(image)))[0]).toBe((await split(answered(text(1600))))[0]);
  });

  test("bytesPerToken sets the count, and bad numbers are refused", async () => {
    const { split } = await start({ bytesPerToken: 2 });
    expect((await split(asking(text(10))))[0]).toBe(20);
    await expect(start({ bytesPerToken: 0 })).rejects.toThrow(/bytesPerToken/);
    await expect(start({ contextTokens: NaN })).rejects.toThrow(/contextTokens/);
  });

  test("a history is held once, however many requests carry it", async () => {
    const { bedrock, send } = await start({});
    await send(asking("Hi."));
    await send({ messages: [user("Hi."), assistant({ text: "Yes." }), user("More.")] });
    expect(bedrock.requests[1]?.messages[0]).toBe(bedrock.requests[0]?.messages[0]);
  });
});

describe("paceMs", () => {
  async function streamOf(reply) {
    const { bedrock } = await start({}, [{ content: "abcd", chunkSize: 1, ...reply }]);
    const command = new ConverseStreamCommand({ modelId: SONNET, ...asking("Hi.") });
    return (await bedrock.client.send(command)).stream ?? [];
  }

  test("spaces the deltas", async () => {
    const times: number[] = [];
    for await (const event of await streamOf({ paceMs: 100 })) {
      if (event.contentBlockDelta) times.push(performance.now());
    }
    expect(times).toHaveLength(4);
    expect(Math.max(...times) - Math.min(...times)).toBeGreaterThan(150);
  });

  test("goes with a fault midway", async () => {
    const stream = await streamOf({ paceMs: 5, midway: { afterEvents: 3, error: "ThrottlingException" } });
    let seen = "";
    const read = async () => {
      for await (const event of stream) seen += event.contentBlockDelta?.delta?.text ?? "";
    };
    await expect(read()).rejects.toMatchObject({ name: "ThrottlingException" });
    expect(seen).toBe("ab");
  });
});
