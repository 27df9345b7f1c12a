import { createServer, request as forward } from "node:http";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { createClient, createToolbox } from "converse-tools";
import fc from "fast-check";
import {
  afterTest,
  assistant,
  BOTH_FORMS,
  call,
  callsIn,
  CLAUDE,
  document,
  endpoint,
  image,
  play,
  tool,
  user,
} from "../support/helpers.js";

const seed = Number(process.env.SEED ?? 20261231);
const { array, boolean, constant, constantFrom, nat, oneof, record } = fc;
const toolbox = createToolbox([tool("echo", (input) => input)]);
const LOOKALIKE = { role: "divider" };

/** An endpoint that also keeps each request's body as it came. */
async function recordingEndpoint(script) {
  const { url } = await endpoint(script);
  const bodies = [];
  const proxy = createServer(async (request, response) => {
    const body = await buffer(request);
    bodies.push(body.toString());
    forward(url + request.url, { method: "POST", headers: request.headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    ).end(body);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const client = createClient({
    endpoint: `http://127.0.0.1:${proxy.address().port}`,
    region: "us-east-1",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
  });
  afterTest(() => (client.destroy(), proxy.close()));
  return { client, bodies };
}

const text = oneof(
  fc.string({ unit: "binary" }),
  constantFrom(JSON.stringify(LOOKALIKE), '"],\\', "\ud83d"),
).map((text) => `a${text}`);
const anyRun = record({
  prompt: array(
    oneof(
      text.map((text) => ({ text })),
      constantFrom(image(50), document("d")),
    ),
    { minLength: 1, maxLength: 3 },
  ),
  inputs: array(
    oneof({ arbitrary: record({ text }), weight: 5 }, { arbitrary: constant(LOOKALIKE), weight: 1 }),
    { minLength: 1, maxLength: 4 },
  ),
  cache: boolean(),
  // What a hook does to the history of each request.
  edits: array(constantFrom("none", "none", "dropOld", "rewriteOld", "copy"), { minLength: 5, maxLength: 5 }),
  failAt: nat(9),
});

const EDITS = {
  none: (messages) => messages,
  dropOld: (messages) => messages.slice(2),
  rewriteOld: (messages) => messages.with(1, assistant("Another answer.")),
  copy: (messages) => messages.map((message) => ({ ...message })),
};

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test("sends the very bytes that the SDK writes for the whole history", async () => {
    async function bodiesOf({ prompt, inputs, cache, edits, failAt }, prepare = () => {}) {
      const script = [...inputs.map((input, index) => [call(`c${index}`, "echo", input)]), "Done."];
      if (failAt < script.length) script.splice(failAt, 0, { error: "InternalServerException" });
      const { client, bodies } = await recordingEndpoint(script);
      prepare(client);
      const model = (request, next) =>
        next({ ...request, messages: EDITS[edits[callsIn(request.messages).length]](request.messages) });
      const result = await run({
        client,
        modelId: CLAUDE,
        toolbox,
        cache,
        system: "Be brief.",
        messages: [user("An old question."), assistant("An old answer.")],
        prompt,
        retry: { baseDelayMs: 1 },
        middleware: [{ model }],
      });
      expect(result.text).toBe("Done.");
      expect(bodies).toHaveLength(script.length);
      return bodies;
    }
    // With a middleware of the caller's, the SDK writes all of every request.
    const leaveItToTheSdk = (client) => client.middlewareStack.add((next) => next);
    await fc.assert(
      fc.asyncProperty(anyRun, async (given) => {
        expect(await bodiesOf(given)).toEqual(await bodiesOf(given, leaveItToTheSdk));
      }),
      { seed, numRuns: 30 },
    );
  });

  test.each([
    ["text", (notes, text) => (notes.content[0].text = text)],
    ["content", (notes, text) => (notes.content = [{ text }])],
  ])("sends a hook's own message with the %s that it has now", async (_, change) => {
    const notes = user("No notes.");
    function model(request, next, { step }) {
      change(notes, `Step ${step}.`);
      return next({ ...request, messages: [notes, assistant("Noted."), ...request.messages] });
    }
    const script = [[call("a", "echo")], [call("b", "echo")], "Done."];
    const { requests } = await play(run, script, { toolbox, middleware: [{ model }] });
    expect(requests.map(({ messages }) => messages[0])).toEqual([
      user("Step 1."),
      user("Step 2."),
      user("Step 3."),
    ]);
  });

  test.each([[[]], [[{ plan: (plan) => plan }]]])(
    "has each message written once, with the hooks %p",
    async (middleware) => {
      const bedrock = await endpoint([[call("a", "echo")], [call("b", "echo")], "Done."]);
      const writes = jest.spyOn(bedrock.client.config.protocol, "serializeRequest");
      await run({ ...bedrock.options, toolbox, middleware, prompt: "Hi." });
      const roles = writes.mock.calls.flatMap(([, input]) => input.messages.map(({ role }) => role));
      expect(roles.filter((role) => role !== "divider")).toHaveLength(5);
      expect(bedrock.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5]);
    },
  );

  test("returns the history that it sent, whatever stopWhen does to its messages", async () => {
    const stopWhen = ({ messages }) => void (messages[0].content[0].text = "Changed.");
    const { requests, messages } = await play(run, [[call("a", "echo")], "Done."], { toolbox, stopWhen });
    expect([requests[1].messages[0], messages[0]]).toEqual([user("Hi."), user("Hi.")]);
  });

  test("sends a call's input whole although it looks like a divider", async () => {
    const input = { list: [LOOKALIKE, 1, LOOKALIKE] };
    const { requests, refusals } = await play(
      run,
      [[call("a", "echo", input)], [call("b", "echo")], "Done."],
      { toolbox },
    );
    expect(refusals).toEqual([]);
    expect(requests.map(({ messages }) => callsIn(messages).map(({ input }) => input))).toEqual([
      [],
      [input],
      [input, {}],
    ]);
  });
});
