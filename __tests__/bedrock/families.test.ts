import { createToolbox, toolContent } from "converse-tools";
import {
  assistant,
  blocksIn,
  BOTH_FORMS,
  call,
  CLAUDE,
  document,
  endpoint,
  image,
  LLAMA,
  NEWEST_CLAUDE,
  NOVA,
  opaqueArn,
  play,
  result,
  resultsIn,
  said,
  streamed,
  thought,
  tool,
  user,
} from "../support/helpers.js";

const WRITER = "us.writer.palmyra-x5-v1:0";
const QWEN = "qwen.qwen3-32b-v1:0";
const MISTRAL = "us.mistral.pixtral-large-2502-v1:0";
const EVERY_FAMILY = [
  CLAUDE,
  NEWEST_CLAUDE,
  NOVA,
  LLAMA,
  WRITER,
  QWEN,
  MISTRAL,
  "us.deepseek.r1-v1:0",
  "openai.gpt-oss-120b-1:0",
  "us.openai.gpt-6-sol",
  "moonshot.kimi-k2-thinking",
  "zai.glm-4.7-flash",
  "cohere.command-r-v1:0",
  "anthropic.claude-3-haiku-20240307-v1:0",
];
const refuse = (message) => ({ error: { name: "ValidationException", message } });
const pictures = createToolbox([tool("look", () => toolContent([{ text: "A cat." }, image()]))]);

describe.each(BOTH_FORMS)("%s", (_, run) => {
  /** On an ARN that hides which model's rules apply. */
  function playHidden(model, script, options = {}, modelId = opaqueArn()) {
    return play(run, script, { modelId, ...options }, { models: { [modelId]: model } });
  }

  describe.each(EVERY_FAMILY)("%s", (modelId) => {
    const toolbox = createToolbox([
      tool("look", () => toolContent([image(), document("d")]), { strict: true }),
      tool("fail", () => Promise.reject("no")),
    ]);
    const messages = [
      user("Hi."),
      assistant(thought("Hm.", "sig"), thought("Unsigned."), call("tooluse_0", "fail")),
      user(result("tooluse_0", "0")),
    ];
    const script = [[call("tooluse_1", "look"), call("tooluse_2", "fail")], "Done."];

    test("is refused nothing", async () => {
      const played = await play(run, script, { modelId, toolbox, messages, cache: { ttl: "1h" } });
      expect(played.refusals).toEqual([]);
      expect(played.result.text).toBe("Done.");
    });

    test("behind an opaque ARN gets there by fallbacks, which the history does not show", async () => {
      const known = await play(run, script, { toolbox, messages });
      const hidden = await playHidden(modelId, script, {
        toolbox,
        messages,
        cache: true,
        toolConfig: { toolChoice: { any: {} } },
      });
      expect(hidden.error).toBeUndefined();
      expect(hidden.messages).toEqual(known.messages);
    });
  });

  test("a refused status is left out from then on, in later runs too, and errors are still recognisable", async () => {
    const toolbox = createToolbox([tool("fail", () => Promise.reject("no"))], {
      formatError: () => "Out of stock.",
    });
    const [arn, script] = [opaqueArn(), [[call("a", "fail")], [call("b", "fail")], "Done."]];
    const bedrock = await endpoint([...script, ...script], { models: { [arn]: WRITER } });
    const ask = (prompt) => run({ ...bedrock.options, modelId: arn, toolbox, prompt });
    const first = { ...(await ask("Hi.")), requests: bedrock.requests, refusals: bedrock.refusals() };
    expect(first.refusals.filter((refusal) => refusal.includes("status"))).toHaveLength(1);
    expect(resultsIn(first.requests.at(-1).messages)[0]).toEqual({
      toolUseId: "a",
      content: [{ text: "Error:" }, { text: "Out of stock." }],
    });
    expect(resultsIn(first.messages)[0].status).toBe("error");
    await ask("Another chat.");
    expect(bedrock.refusals()).toEqual(first.refusals);
  });

  test("modelFamily spares an opaque ARN its refusals", async () => {
    const played = await playHidden(WRITER, [[call("a", "look")], "Done."], {
      toolbox: pictures,
      modelFamily: "writer",
    });
    expect([played.refusals, played.result.text]).toEqual([[], "Done."]);
  });

  test("a prompt after a result is a separate turn where nothing may stand beside one", async () => {
    const messages = [user("Hi."), assistant(call("a", "look")), user(result("a", "1"))];
    const played = await play(run, ["Done."], {
      modelId: LLAMA,
      toolbox: pictures,
      messages,
      prompt: "And?",
    });
    expect(played.requests[0].messages.slice(2)).toEqual([
      user(result("a", "1")),
      assistant(expect.objectContaining({})),
      user("And?"),
    ]);
    expect(played.messages[2]).toEqual(user(result("a", "1"), "And?"));
  });

  test("a refused image is moved beside the result, and failing that becomes a note", async () => {
    const noImages = refuse(
      "This model doesn't support the image field for user messages. Remove image and try again.",
    );
    const { requests, messages } = await playHidden(QWEN, [[call("a", "look")], noImages, "Done."], {
      toolbox: pictures,
      cache: false,
    });
    const [inside, beside, noted] = requests.slice(1).map((request) => request.messages[2].content);
    expect(inside[0].toolResult.content[1]).toEqual(image());
    expect(beside.at(-1)).toEqual(image());
    expect(said(noted[0].toolResult)).toMatch(/A cat.*image is left out/);
    expect(resultsIn(messages)[0].content[1].image).toBeDefined();
  });

  test("an image that the user has just sent is never dropped in silence", async () => {
    const { error, requests } = await playHidden(
      QWEN,
      () => refuse("This model doesn't support the image field."),
      { prompt: [{ text: "See." }, image()] },
    );
    expect(error.code).toBe("invalid_request");
    for (const { messages } of requests) expect(messages).toEqual([user("See.", image())]);
  });

  test("a tool's corrupt or oversized image does not wedge the chat, and teaches nothing about the model", async () => {
    const arn = opaqueArn();
    const script = [[call("a", "look")], refuse("Could not process image"), [call("b", "look")], "Done."];
    const { requests } = await playHidden(CLAUDE, script, { toolbox: pictures }, arn);
    expect(resultsIn(requests.at(-1).messages).map(({ content }) => "image" in content[1])).toEqual([
      false,
      true,
    ]);

    const huge = await play(run, [[call("a", "look")], "Done."], {
      toolbox: createToolbox([tool("look", () => toolContent([image(4_000_000)]))]),
    });
    expect([huge.refusals, huge.result.text]).toEqual([[], "Done."]);
  });

  test("of several images, only the one that the refusal names is left out", async () => {
    const messages = [user("See.", image(1), image(2), image(3)), assistant("Seen.")];
    const { requests } = await play(
      run,
      [refuse("messages.0.content.2.image.source: Could not process image"), "Done."],
      { messages, cache: false },
    );
    expect(requests[1].messages[0]).toEqual(
      user("See.", image(1), expect.objectContaining({ text: expect.stringMatching(/left out/) }), image(3)),
    );
  });

  test("a root oneOf is sent flat, and input is validated against the original", async () => {
    const branch = (name) => ({
      type: "object",
      properties: { [name]: { type: "string" } },
      required: [name],
    });
    const find = tool("find", undefined, { inputSchema: { oneOf: [branch("id"), branch("email")] } });
    const script = [[call("a", "find", { id: "1", email: "e" }), call("b", "find", { id: "1" })], "Done."];
    const { requests, messages } = await play(run, script, { toolbox: createToolbox([find]) });
    expect(Object.keys(requests[0].toolConfig.tools[0].toolSpec.inputSchema.json.properties)).toEqual([
      "id",
      "email",
    ]);
    expect(resultsIn(messages).map(({ status }) => status)).toEqual(["error", "success"]);
  });

  test.each([
    [CLAUDE, ["sig"]],
    [QWEN, []],
    [NOVA, []],
  ])("%s is sent only the reasoning that it takes", async (modelId, signatures) => {
    const messages = [
      user("Hi."),
      assistant(thought("Unsigned.")),
      user("More."),
      assistant(thought("Signed.", "sig"), "Yes."),
    ];
    const played = await play(run, ["Done."], { modelId, messages });
    expect(played.refusals).toEqual([]);
    expect(
      blocksIn(played.requests[0].messages).flatMap((block) => block.reasoningContent?.reasoningText ?? []),
    ).toEqual(signatures.map((signature) => ({ text: "Signed.", signature })));
    expect(played.messages.slice(0, 4)).toEqual(messages);
  });

  test("reasoning that is bound to another conversation is left out, for this history alone", async () => {
    const messages = [user("Hi."), assistant(thought("Old.", "old"), "Yes.")];
    const script = [
      refuse("messages.1.content.0: Invalid `signature` in `thinking` block."),
      [thought("New.", "new"), call("a", "look")],
      "Done.",
    ];
    const arn = opaqueArn();
    const { requests } = await playHidden(NEWEST_CLAUDE, script, { messages, toolbox: pictures }, arn);
    expect(JSON.stringify(requests[2].messages).match(/"signature":"\w+"/g)).toEqual(['"signature":"new"']);
    expect((await playHidden(NEWEST_CLAUDE, ["Done."], { messages }, arn)).requests[0].messages[1]).toEqual(
      messages[1],
    );
  });

  test("a turn that another model began goes on without thinking", async () => {
    const messages = [user("Hi."), assistant(call("a", "look")), user(result("a", "1"))];
    const additionalModelRequestFields = { thinking: { type: "enabled", budget_tokens: 1024 }, top_k: 5 };
    const { requests } = await play(run, ["Done."], {
      messages,
      prompt: undefined,
      toolbox: pictures,
      additionalModelRequestFields,
    });
    expect(requests.at(-1).additionalModelRequestFields).toEqual({ top_k: 5 });
  });

  test("Nova 1 gets its schemas inlined, and Mistral its short ids", async () => {
    const inputSchema = {
      type: "object",
      properties: { a: { $ref: "#/definitions/a" } },
      definitions: { a: { type: "string" } },
    };
    const nova = await playHidden(NOVA, ["Done."], {
      toolbox: createToolbox([tool("t", undefined, { inputSchema })]),
    });
    expect(nova.requests.at(-1).toolConfig.tools[0].toolSpec.inputSchema.json.properties).toEqual({
      a: { type: "string" },
    });
    const mistral = await play(run, [[call("a", "t")], "Done."], {
      modelId: MISTRAL,
      toolbox: createToolbox([tool("t")]),
    });
    expect([mistral.result.text, resultsIn(mistral.messages)[0].toolUseId]).toEqual(["Done.", "a"]);
  });
});

test("where tools cannot stream, the step runs through Converse and the events still come", async () => {
  const arn = opaqueArn();
  const script = [[{ text: "Looking." }, call("a", "look", { at: 1 })], "Done."];
  const { requests, events } = await play(
    streamed,
    script,
    { modelId: arn, toolbox: pictures, cache: false },
    { models: { [arn]: LLAMA } },
  );
  expect(requests.map(({ operation }) => operation)).toEqual(["converse-stream", "converse", "converse"]);
  expect(events.flatMap(({ delta }) => delta ?? [])).toEqual(["Looking.", '{"at":1}', "Done."]);
});
