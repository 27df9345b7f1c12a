import { runTools, toolContent } from "converse-tools";
import {
  assistant,
  call,
  document,
  expectSendable,
  image,
  never,
  result,
  said,
  user,
} from "../support/helpers.js";
import { answerOf, errorFor, textFor } from "../support/results.js";

describe("what a tool gives back", () => {
  test.each([
    [undefined, "null"],
    [null, "null"],
    ["", '""'],
    [0, "0"],
    [[], "[]"],
    ["42", '"42"'],
  ])("%p is the text %s", async (output, text) => {
    expect(await answerOf(() => output)).toEqual(result("a", text).toolResult);
  });

  test("a bigint keeps every digit, and NaN is not null", async () => {
    expect(await textFor({ id: 9007199254740993n, ratio: NaN, top: -Infinity })).toBe(
      '{"id":"9007199254740993","ratio":"NaN","top":"-Infinity"}',
    );
  });

  test("collections, errors and bytes are never {}", async () => {
    const deep = [
      new Map([["k", new Set([1n])]]),
      new TypeError("bad"),
      Buffer.from("hi"),
      Uint8Array.of(104, 105).buffer,
    ];
    const more = [
      new Date(0),
      new Date(NaN),
      new URL("https://example.com/"),
      /a/g,
      new Float32Array([1]),
      new URLSearchParams("a=1"),
    ];
    expect(JSON.parse(await textFor({ deep, more }))).toEqual({
      deep: [[["k", ["1"]]], { name: "TypeError", message: "bad" }, "aGk=", "aGk="],
      more: ["1970-01-01T00:00:00.000Z", "Invalid Date", "https://example.com/", "/a/g", [1], [["a", "1"]]],
    });
  });

  test("a collection's iterator is its items", async () => {
    expect(await textFor({ values: new Map([["k", 1]]).values() })).toBe('{"values":[1]}');
  });

  test("a cycle is marked, and an object that appears twice is whole both times", async () => {
    const shared = { n: 1 };
    const root = { a: shared, b: [shared], map: new Map() };
    root.self = root;
    root.map.set("map", root.map);
    expect(JSON.parse(await textFor(root))).toEqual({
      a: shared,
      b: [shared],
      map: [["map", "[Circular]"]],
      self: "[Circular]",
    });
  });

  test("if the output cannot be read, the model is told that the tool did run", async () => {
    const answer = await answerOf(() => ({ toJSON: () => JSON.parse("{") }));
    expect(answer.status).toBe("error");
    expect(said(answer)).toMatch(/did run/);
  });

  test("long text is cut to the limit, between characters, and says its length", async () => {
    const text = await textFor("x".repeat(10_000_000));
    expect(text).toHaveLength(100_000);
    expect(text).toMatch(/10000002 characters/);
    for (const maxResultChars of [200, 201])
      expect(await textFor("😀".repeat(500), { maxResultChars })).not.toMatch(/\p{Cs}|�/u);
    expect((await errorFor(new Error("x".repeat(10_000_000)))).length).toBe(100_000);
  });

  test("the limit covers all of toolContent's text", async () => {
    const text = await textFor(toolContent(Array(50).fill({ text: "x".repeat(400) })), {
      maxResultChars: 1000,
    });
    expect(text.length).toBeLessThan(1100);
    expect(text).toMatch(/20000 characters/);
    const oneBlock = toolContent([{ text: "x".repeat(1000), json: { a: 1 } }]);
    expect(await textFor(oneBlock, { maxResultChars: 1000 })).toMatch(/1007 characters/);
  });

  test.each([
    ["no such order", "Error: no such order"],
    [null, "Error: Failed with null"],
    [{ code: 7 }, 'Error: Failed with {"code":7}'],
    [{ code: 7, stack: "at secret.js:1:1" }, 'Error: Failed with {"code":7}'],
    [new RangeError(""), "Error: RangeError"],
    [new AggregateError([new Error("a"), new Error("b")]), "Error: a; b"],
    [new Error("boom").stack, "Error: Error: boom"],
  ])("throwing %p gives useful text", async (thrown, text) => {
    expect(await errorFor(thrown)).toBe(text);
  });

  test.each([
    ["connect postgres://app:hunter2@db/x failed", "connect postgres://app:***@db/x failed"],
    ["redis://:p@ss/w0rd@cache:6379", "redis://:***@cache:6379"],
    ['redis://u:1234/5#x"@h', "redis://u:***@h"],
    ["Authorization: Bearer abc.DEF-123=", "Authorization: Bearer ***"],
    [`key ${"AKIA"}IOSFODNN7EXAMPLE denied`, "key *** denied"],
    [
      "GET /o?X-Amz-Signature=abc123&X-Amz-Security-Token=t%2F&v=1",
      "GET /o?X-Amz-Signature=***&X-Amz-Security-Token=***&v=1",
    ],
    ["https://example.com:8443/users/a@example.com", "https://example.com:8443/users/a@example.com"],
  ])("%s is masked, and onToolError gets the original", async (message, masked) => {
    const [error, onToolError] = [new Error(message), jest.fn()];
    expect(await errorFor(error, { onToolError })).toBe(`Error: ${masked}`);
    expect(onToolError).toHaveBeenCalledWith(error, {
      toolUseId: "a",
      name: "t",
      input: {},
      outcome: "failed",
    });
  });

  test("formatError replaces the text, and neither it nor onToolError can break the run or leak the error", async () => {
    const broken = () => JSON.parse("{");
    expect(await errorFor(new Error("secret"), { formatError: (_, { name }) => `${name} is down` })).toBe(
      "t is down",
    );
    expect(
      await errorFor(new Error("secret"), { formatError: broken, onToolError: async () => broken() }),
    ).toBe("Error: The tool failed.");
  });

  test("a tool that never settles is aborted at the timeout, and the others stand", async () => {
    let signal;
    const runTool = (name, _, given) => (name === "hangs" ? ((signal = given.signal), never()) : 1);
    const [hung, other] = await runTools([call("a", "hangs"), call("b", "t")], runTool, { timeoutMs: 20 });
    expect(signal.aborted).toBe(true);
    expect(said(hung.toolResult)).toMatch(/timed out after 20 ms.*outcome is unknown/);
    expect(other).toEqual(result("b", "1"));
  });

  test("documents get legal, distinct names, and no content is one non-blank block", async () => {
    const calls = [call("a", "docs"), call("b", "docs"), call("c", "none")];
    const twice = [document("Q3 résumé.pdf"), document("Q3 résumé.pdf")];
    const results = await runTools(calls, (name) => toolContent(name === "docs" ? twice : []));
    const names = results.flatMap(({ toolResult }) =>
      toolResult.content.flatMap((block) => block.document?.name ?? []),
    );
    expect(names).toEqual(["Q3 resume pdf", "Q3 resume pdf (2)", "Q3 resume pdf (3)", "Q3 resume pdf (4)"]);
    expect(results[2]).toEqual(result("c", "(no output)"));
    await expectSendable([user("Hi."), assistant(...calls), user(...results)]);
  });

  test("toolContent keeps what Bedrock takes, and mends the rest", async () => {
    const blocks = [
      { text: "plain" },
      image(),
      { json: { at: new Date(0) } },
      { json: [1] },
      { text: " " },
      image(0),
    ];
    expect((await answerOf(() => toolContent(blocks))).content).toEqual([
      { text: "plain" },
      { image: { format: "png", source: { bytes: expect.objectContaining({ length: 3 }) } } },
      { json: { at: "1970-01-01T00:00:00.000Z" } },
      { text: "[1]" },
      { text: expect.stringMatching(/left out: it is empty/) },
    ]);
  });

  test("an instance with private fields shows its getters, or its class", async () => {
    class Money {
      #cents = 5;
      get cents() {
        return this.#cents;
      }
    }
    expect(await textFor(new (class Price extends Money {})())).toBe('{"cents":5}');
    expect(await textFor([new Money(), new (class Handle {})(), {}])).toBe('[{"cents":5},"[Handle]",{}]');
  });

  test("toolContent loses no member of a block, and shares no bytes with the tool", async () => {
    const bytes = Uint8Array.of(7, 7, 7);
    const png = (bytes) => ({ image: { format: "png", source: { bytes } } });
    const blocks = [
      { text: undefined, json: { a: 1 } },
      { text: "See.", ...png(bytes) },
      png(bytes.buffer),
      png("BwcH"),
      png(undefined),
      { json: { half: "\ud83d" } },
    ];
    const { content } = await answerOf(() => toolContent(blocks));
    bytes.fill(0);
    expect(content).toEqual([
      { json: { a: 1 } },
      { text: "See." },
      image(),
      image(),
      image(),
      { text: expect.stringMatching(/empty/) },
      { text: '{"half":"\\ud83d"}' },
    ]);
  });
});
