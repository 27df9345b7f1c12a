import { createToolbox, streamConversation } from "converse-tools";
import { BOTH_PROTOCOLS } from "../browser/clients.js";
import { openShop } from "../browser/shop.js";
import {
  BOTH_FORMS,
  call,
  endpoint,
  gate,
  play,
  resultsIn,
  said,
  streamed,
  thought,
  tool,
} from "../support/helpers.js";

const message = "User: arn:aws:sts::123456789012:assumed-role/payments is not authorized";

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test.each([
    ["ThrottlingException", "throttled", {}],
    ["AccessDeniedException", "access_denied", {}],
    ["AccessDeniedException", "Sorry", { formatError: () => "Sorry." }],
  ])(
    "the parent model hears what ran before a sub-agent's %s, and not the error's text",
    async (name, code, defaults) => {
      const inner = await endpoint((_, index) =>
        index === 0 ? [call("p", "pay")] : { error: { name, message } },
      );
      const options = { ...inner.options, toolbox: createToolbox([tool("pay")]), retry: { maxAttempts: 1 } };
      const agent = tool("agent", (_, parent) => run({ ...options, prompt: "Pay.", parent }));
      const { messages } = await play(run, [[call("a", "agent")], "Done."], {
        toolbox: createToolbox([agent], defaults),
      });
      const text = said(resultsIn(messages)[0]);
      expect(text).toContain(code);
      expect(text).toMatch(/ran.*: pay/);
      expect(text).not.toMatch(/123456789012|payments|again/);
    },
  );
});

test.each([
  ["passes it on", (error) => error],
  ["wraps it", (cause) => new Error(`It failed: ${cause.message}`, { cause })],
  ["quotes it", (error) => new Error(`It failed: ${error.message}`)],
])(
  "when a second sub-agent fails and the tool %s, the parent model hears of the first one's payment",
  async (_, rethrow) => {
    const inner = await endpoint([
      [call("p", "pay")],
      "Paid.",
      { error: { name: "AccessDeniedException", message } },
    ]);
    const agent = tool("agent", async (_, parent) => {
      const options = { ...inner.options, toolbox: createToolbox([tool("pay")]), prompt: "Go.", parent };
      await streamed(options);
      await streamed(options).catch((error) => Promise.reject(rethrow(error)));
    });
    const { messages } = await play(streamed, [[call("a", "agent")], "Done."], {
      toolbox: createToolbox([agent]),
    });
    expect(said(resultsIn(messages)[0])).toMatch(/access_denied.*ran.*: pay/);
    expect(JSON.stringify(messages)).not.toContain("123456789012");
  },
);

test("a sub-agent starts no more tools once the parent's reader has left", async () => {
  const [started, left] = [gate(), gate()];
  const first = tool("first", () => (started.open(), left.opened));
  const second = tool("second");
  const inner = await endpoint([[call("1", "first")], [call("2", "second")], "Done."]);
  const agent = tool("agent", (_, parent) =>
    streamed({ ...inner.options, toolbox: createToolbox([first, second]), prompt: "Go.", parent }),
  );
  const outer = await endpoint([[call("a", "agent")], "Done."]);
  const stream = streamConversation({ ...outer.options, toolbox: createToolbox([agent]), prompt: "Go." });
  for await (const event of stream) {
    if (event.type !== "tool_call") continue;
    await started.opened;
    setImmediate(left.open);
    break;
  }
  expect(second.run).not.toHaveBeenCalled();
  expect(said(resultsIn(stream.messages)[0])).toMatch(/aborted.*: first/s);
});

describe.each(BOTH_PROTOCOLS)("%s", (_, protocol) => {
  const citations = [{ title: "Terms", source: "s3://SECRET/terms.pdf" }];
  const answer = [{ citationsContent: { content: [{ text: "Found it." }], citations } }];

  test.each([
    ["labels", (event) => ({ ...event, agent: "research" })],
    ["renames", (event) => ({ ...event, agent: "research", type: `sub_${event.type}` })],
    ["wraps", (event) => ({ agent: "research", events: [event] })],
  ])("a tool that %s its sub-agent's events shows the browser nothing more", async (_, label) => {
    const inner = await endpoint([[thought("SECRET"), call("s", "secret", { key: "SECRET" })], answer]);
    const look = tool("look", async (_, { progress }) => {
      const toolbox = createToolbox([tool("secret", () => "SECRET")]);
      const onEvent = (event) => progress(label(event));
      return (await streamed({ ...inner.options, toolbox, prompt: "SECRET", onEvent })).status;
    });
    const shop = await openShop(protocol, [[call("l", "look")], "Done."], {
      toolbox: createToolbox([look]),
      userApproves: [],
    });
    await shop.tab.send("Go.");
    expect(shop.wire()).toMatch(/"agent":"research".{0,30}"delta":"Found it."/);
    expect(shop.wire()).toContain("Terms");
    expect(shop.wire()).not.toContain("SECRET");
  });
});
