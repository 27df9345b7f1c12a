import { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import { createClient, createToolbox } from "converse-tools";
import { afterTest, blocksIn, BOTH_FORMS, call, endpoint, NOVA, play, tool } from "../support/helpers.js";

const toolbox = createToolbox([tool("look")]);
const looks = (count) => Array.from({ length: count }, () => [call("a", "look")]);
const BASE_CLASS = Object.getPrototypeOf(BedrockRuntimeClient.prototype);

/** Wraps the `send` of a client or a prototype until the test ends. */
function beforeSend(owner, look) {
  const { send } = owner;
  const spy = jest.spyOn(owner, "send").mockImplementation(function (command, options) {
    look(command);
    return send.call(this, command, options);
  });
  afterTest(() => spy.mockRestore());
}

describe.each(BOTH_FORMS)("the steps of one %s", (_, run) => {
  test("leave no listeners behind", async () => {
    const bedrock = await endpoint([...looks(30), "Done."]);
    const warnings = jest.spyOn(process, "emitWarning");
    const result = await run({ ...bedrock.options, toolbox, prompt: "Hi.", maxSteps: 31 });
    expect(result.text).toBe("Done.");
    expect(bedrock.requests.map(({ messages }) => messages.length)).toEqual(
      Array.from({ length: 31 }, (_, step) => 2 * step + 1),
    );
    expect(String(warnings.mock.calls)).not.toMatch(/MaxListeners/);
    warnings.mockRestore();
  });

  test("each give the caller's own middleware a new context", async () => {
    const bedrock = await endpoint([...looks(2), "Done."]);
    const contexts = new Set();
    bedrock.client.middlewareStack.add((next, context) => (args) => {
      contexts.add(context);
      return next(args);
    });
    await run({ ...bedrock.options, toolbox, prompt: "Hi." });
    expect(contexts.size).toBe(3);
  });

  test.each([
    ["the client", (client) => client],
    ["the base class of all clients", () => BASE_CLASS],
  ])("each take what a wrapper of send on %s gives them", async (_, ownerOf) => {
    const bedrock = await endpoint([...looks(3), "Done."]);
    let sent = 0;
    beforeSend(ownerOf(bedrock.client), (command) => {
      const id = String(++sent);
      const addId = (next) => (args) => {
        args.request.headers["x-id"] = id;
        return next(args);
      };
      if (sent > 1) command.middlewareStack.add(addId, { step: "build" });
    });
    expect((await run({ ...bedrock.options, toolbox, prompt: "Hi." })).text).toBe("Done.");
    expect(bedrock.requests.map(({ headers }) => headers["x-id"])).toEqual([undefined, "2", "3", "4"]);
  });

  test("each show the whole history to middleware that a tracer adds as the first is sent", async () => {
    const bedrock = await endpoint([...looks(2), "Done."]);
    const lengths = [];
    const trace = (next) => (args) => (lengths.push(args.input.messages.length), next(args));
    beforeSend(BASE_CLASS, () =>
      bedrock.client.middlewareStack.add(trace, { name: "trace", step: "deserialize", override: true }),
    );
    await run({ ...bedrock.options, toolbox, prompt: "Hi." });
    expect(lengths).toEqual([1, 3, 5]);
  });

  test.each([
    ["middleware", (client, change) => client.middlewareStack.add((next) => (args) => next(change(args)))],
    ["wrapper of send", beforeSend],
    ["patch of the client's class", (_, change) => beforeSend(BedrockRuntimeClient.prototype, change)],
  ])("each start from the history, whatever the caller's %s has changed in place", async (_, install) => {
    const bedrock = await endpoint([...looks(5), "Done."]);
    install(bedrock.client, (command) => {
      const { messages } = command.input;
      messages[0].content[0].text += "!";
      messages.at(-1).content.push({ cachePoint: { type: "default" } });
      return command;
    });
    const result = await run({ ...bedrock.options, toolbox, prompt: "Hi" });
    expect(bedrock.requests).toHaveLength(6);
    for (const { messages } of bedrock.requests) {
      expect(messages[0].content[0].text).toBe("Hi!");
      expect(blocksIn(messages).filter((block) => block.cachePoint)).toHaveLength(1);
    }
    expect(result.messages[0].content).toEqual([{ text: "Hi" }]);
  });

  test("each give the caller's own request handler a new signal", async () => {
    const bedrock = await endpoint([...looks(2), "Done."]);
    const { config } = bedrock.client;
    const pooled = config.requestHandler;
    const handle = jest.fn((request, options) => pooled.handle(request, options));
    config.requestHandler = { handle, destroy: () => pooled.destroy() };
    await run({ ...bedrock.options, toolbox, prompt: "Hi." });
    expect(new Set(handle.mock.calls.map(([, { abortSignal }]) => abortSignal)).size).toBe(3);
  });

  test("are each signed with the credentials of the moment", async () => {
    const bedrock = await endpoint([...looks(2), "Done."]);
    let accessKeyId = "key0";
    const credentials = async () => ({ accessKeyId, secretAccessKey: "local", expiration: new Date() });
    const client = createClient({ endpoint: bedrock.url, region: "us-east-1", credentials });
    const onEvent = ({ type, step }) => type === "step_start" && (accessKeyId = `key${step}`);
    await run({ ...bedrock.options, client, toolbox, prompt: "Hi.", onEvent });
    const keys = bedrock.requests.map(({ headers }) => /Credential=(\w+)/.exec(headers.authorization)[1]);
    expect(keys).toEqual(["key1", "key2", "key3"]);
  });

  test("go on after a later one has timed out or failed", async () => {
    const script = [
      ...looks(2),
      { stallMs: Infinity },
      ...looks(2),
      { error: "InternalServerException" },
      "Done.",
    ];
    const { result, eventsOf } = await play(run, script, { toolbox, timeouts: { requestMs: 1000 } });
    expect(result).toMatchObject({ text: "Done.", steps: 5 });
    expect(eventsOf("retry")).toHaveLength(2);
  });

  test("stop when a later one is cancelled", async () => {
    const stopper = new AbortController();
    const stall = () => (stopper.abort(), { stallMs: Infinity });
    const { error } = await play(run, [...looks(2), stall], { toolbox, signal: stopper.signal });
    expect(error.code).toBe("aborted");
    expect(error.messages).toHaveLength(5);
  });

  test("keep apart the requests that a hook sends at once", async () => {
    const seen = [];
    async function model(request, next) {
      const replies = await Promise.all([
        next(request),
        next({ ...request, system: [{ text: "B" }] }),
        next({ ...request, modelId: NOVA }),
      ]);
      seen.push(replies.map(({ output }) => output.message.content[0].text));
      return replies[0];
    }
    const script = ({ messages, system, modelId }) => [
      { text: modelId === NOVA ? "C".repeat(99) : (system?.[0].text ?? "A").repeat(99) },
      ...(messages.length < 5 ? [call("a", "look")] : []),
    ];
    await play(run, script, { toolbox, middleware: [{ model }] });
    expect(seen).toEqual(Array(3).fill(["A", "B", "C"].map((letter) => letter.repeat(99))));
  });
});
