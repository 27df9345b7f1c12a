import { withDurableExecution } from "@aws/durable-execution-sdk-js";
import { LocalDurableTestRunner } from "@aws/durable-execution-sdk-js-testing";
import { agentTool, createToolbox, memoryStore, runConversation } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import { toolSearch } from "converse-tools/search";
import { APPROVED, held, outlastLease, setClock } from "../journal/chat.js";
import {
  BOTH_FORMS,
  call,
  CLAUDE,
  delay,
  endpoint,
  expectSendable,
  NOVA,
  tool,
  until,
} from "../support/helpers.js";
import {
  after,
  agent,
  agentOf,
  approving,
  byAgent,
  changesOf,
  compactAway,
  delegate,
  interrupted,
  reachableChat,
  timesIn,
  toldOf,
} from "./chat.js";

const GO = { prompt: "Sort it out.", promptId: "q1" };
const CENTS = { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] };
const refunding = (id = "r") => [call(id, "refund", { cents: 900 })];
const runsOf = (...tools) => tools.map(({ run }) => run.mock.calls.length);

function shop(form, { wrap = (research) => [research], settings = {}, ...rest } = {}) {
  const find = tool("find", () => "found");
  const refund = tool("refund", () => "refunded", { needsApproval: true, inputSchema: CENTS });
  const build = { name: "build", inputSchema: { type: "object" }, external: true };
  const research = agent("research", [find, refund, build], settings);
  return { find, refund, ...reachableChat(form, { tools: wrap(research), ...rest }) };
}

/** The sub-agent has run `find`, and waits to refund. */
async function pausedShop(form, options?) {
  const chat = shop(form, options);
  const script = byAgent({
    parent: [[delegate("a", "research")]],
    research: [[call("f", "find")], refunding()],
  });
  const { result } = await chat.run(script, GO);
  return { chat, result, decisions: approving(...result.pending) };
}
const finishing = () => byAgent({ research: ["Refunded."], parent: ["Done."] });

describe.each(BOTH_FORMS)("%s", (_, form) => {
  test("a sub-agent gets only its task, and its answer is the result", async () => {
    const script = byAgent({
      parent: [[delegate("a", "research", "Find it.")], "Done."],
      research: ["Found."],
    });
    const { result, requests, eventsOf } = await shop(form, { settings: { modelId: NOVA } }).run(script, GO);
    expect(
      requests[0].toolConfig.tools.find(({ toolSpec }) => toolSpec.name === "research").toolSpec,
    ).toMatchObject({
      description: "The research agent.",
      inputSchema: { json: { required: ["task"] } },
    });
    expect(requests[1].messages).toEqual([{ role: "user", content: [{ text: "Find it." }] }]);
    expect(toldOf(result, "a")).toBe('"Found."');
    expect(Object.keys(result.usageByModel).sort()).toEqual([NOVA, CLAUDE]);
    expect(eventsOf("tool_progress").map(({ data }) => data.type)).toContain("step_start");
  });

  test("with `output`, the result is that value", async () => {
    const script = byAgent({ parent: [[delegate("a", "research")], "Done."], research: ['{"cents":5}'] });
    const { result } = await shop(form, { settings: { output: CENTS } }).run(script, GO);
    expect(JSON.parse(toldOf(result, "a"))).toEqual({ cents: 5 });
  });

  test("it inherits the parent's client and context, unless it has its own", async () => {
    const script = () => ({
      parent: [[delegate("a", "research")], "Done."],
      research: [[call("f", "find")], "Found."],
    });
    const other = await endpoint(byAgent(script()));
    const chats = [shop(form), shop(form, { settings: { client: other.client, context: "own" } })];
    for (const chat of chats) await chat.run(byAgent(script()), { ...GO, context: "parent's" });
    expect(chats.map(({ find }) => find.run.mock.calls[0][1].context)).toEqual(["parent's", "own"]);
    expect(other.requests.map(agentOf)).toEqual(["research", "research"]);
  });

  test("a call that waits pauses the parent, and its approval runs nothing again", async () => {
    const { chat, result, decisions } = await pausedShop(form);
    const pending = [
      {
        toolUseId: expect.any(String),
        name: "refund",
        input: { cents: 900 },
        waitsFor: "approval",
        via: ["research"],
      },
    ];
    expect([result.status, result.pending]).toEqual(["needs_approval", pending]);
    expect(await chat.load()).toMatchObject({ state: "paused", pending: result.pending });
    expect((await chat.run([], GO)).result.pending).toEqual(result.pending);

    const elsewhere = shop(form, { store: chat.store });
    const resumed = await elsewhere.run(finishing(), { decisions });
    expect(resumed.requests.map(agentOf)).toEqual(["research", "parent"]);
    expect([toldOf(resumed.requests[0], "f"), toldOf(resumed.result, "a")]).toEqual([
      '"found"',
      '"Refunded."',
    ]);
    expect((await elsewhere.run([], { decisions })).result.text).toBe("Done.");
    expect(runsOf(chat.find, chat.refund, elsewhere.find, elsewhere.refund)).toEqual([1, 0, 0, 1]);
    await expectSendable(resumed.messages);
  });

  test("a refusal reaches the sub-agent with its reason", async () => {
    const { chat, result } = await pausedShop(form);
    const decisions = { [result.pending[0].toolUseId]: { approved: false, reason: "Too much" } };
    const { requests } = await chat.run(finishing(), { decisions });
    expect(toldOf(requests[0], "r")).toMatch(/Too much/);
    expect(runsOf(chat.refund)).toEqual([0]);
  });

  test("approving the outer call does not approve the inner one", async () => {
    const { chat } = await pausedShop(form);
    await chat.run([], { decisions: { a: APPROVED } });
    expect([runsOf(chat.refund), (await chat.load()).state]).toEqual([[0], "paused"]);
  });

  test("a bad edit of an inner call leaves it paused, and a good one runs", async () => {
    const { chat, result } = await pausedShop(form);
    const edit = (cents) => ({
      decisions: { [result.pending[0].toolUseId]: { approved: true, input: { cents } } },
    });
    expect((await chat.run([], edit("lots"))).error.code).toBe("invalid_request");
    expect(await chat.load()).toMatchObject({ state: "paused", pending: result.pending });
    await chat.run(finishing(), edit(450));
    expect(chat.refund.run.mock.calls.map(([input]) => input)).toEqual([{ cents: 450 }]);
  });

  test("an inner external call takes its result from the parent's decisions", async () => {
    const chat = shop(form);
    const { result } = await chat.run(
      byAgent({ parent: [[delegate("a", "research")]], research: [[call("b", "build")]] }),
      GO,
    );
    expect(result).toMatchObject({
      status: "needs_results",
      pending: [{ waitsFor: "result", via: ["research"] }],
    });
    const { requests } = await chat.run(finishing(), {
      decisions: { [result.pending[0].toolUseId]: { result: "built" } },
    });
    expect(toldOf(requests[0], "b")).toBe('"built"');
  });

  test("an inner external call that was overtaken takes its late result", async () => {
    const chat = shop(form);
    const { result } = await chat.run(
      byAgent({ parent: [[delegate("a", "research")]], research: [[call("b", "build")]] }),
      GO,
    );
    await chat.run(["No word yet."], { prompt: "Well?" });
    const { requests } = await chat.run(["Built."], {
      decisions: { [result.pending[0].toolUseId]: { result: "v42" } },
    });
    expect(timesIn(requests[0], "v42")).toBe(1);
  });

  test("a pause at depth three names the way to it, and may come twice", async () => {
    const chat = shop(form, { wrap: (research) => [agent("chief", [agent("deputy", [research])])] });
    const script = byAgent({
      parent: [[delegate("a", "chief")], "Done."],
      chief: [[delegate("a", "deputy")], "Chief done."],
      deputy: [[delegate("a", "research")], "Deputy done."],
      research: [refunding("a"), refunding("b"), "Refunded."],
    });
    const first = (await chat.run(script, GO)).result;
    expect(first.pending).toMatchObject([{ name: "refund", via: ["chief", "deputy", "research"] }]);
    const second = (await chat.run(script, { decisions: approving(...first.pending) })).result;
    expect((await chat.run([], { decisions: approving(...first.pending) })).result.pending).toEqual(
      second.pending,
    );
    expect(runsOf(chat.refund)).toEqual([1]);
    const { result } = await chat.run(script, { decisions: approving(...second.pending) });
    expect([toldOf(result, "a"), runsOf(chat.refund)]).toEqual(['"Chief done."', [2]]);
  });

  test("two sub-agents can wait at once, with the same inner id, and be decided apart", async () => {
    const chat = shop(form, { concurrency: 2 });
    const calls = [delegate("a", "research"), delegate("b", "research")];
    const script = byAgent({
      parent: [calls, "Done."],
      research: [refunding(), refunding(), "One.", "Two."],
    });
    const [first, second] = (await chat.run(script, GO)).result.pending;
    expect(first.toolUseId).not.toBe(second.toolUseId);
    expect((await chat.run(script, { decisions: approving(second) })).result.pending).toEqual([first]);
    const { result } = await chat.run(script, { decisions: approving(first) });
    expect([toldOf(result, "a"), toldOf(result, "b"), runsOf(chat.refund)]).toEqual([
      '"Two."',
      '"One."',
      [2],
    ]);
  });

  test("the turn's started calls finish, and one entry saves their results, the pause and the end of the claim", async () => {
    const chat = shop(form, { concurrency: 2 });
    let isAnswered = false;
    chat.look.run.mockImplementation(() =>
      until(() => isAnswered)
        .then(() => delay(30))
        .then(() => "seen"),
    );
    const research = [() => ((isAnswered = true), refunding())];
    await chat.run(byAgent({ parent: [[delegate("a", "research"), call("l", "look")]], research }), GO);
    const entry = (await chat.entries()).map(changesOf).find((types) => types.includes("unclaim"));
    expect(entry).toEqual(expect.arrayContaining(["result", "pause"]));
    const { result } = await chat.run(finishing(), { decisions: approving(...(await chat.load()).pending) });
    expect([toldOf(result, "l"), runsOf(chat.look)]).toEqual(['"seen"', [1]]);
  });

  test("a call that had not started when the sub-agent paused runs once, after the decision", async () => {
    const chat = shop(form);
    const script = byAgent({
      parent: [[delegate("a", "research"), call("e", "email")]],
      research: [refunding()],
    });
    const { pending } = (await chat.run(script, GO)).result;
    expect([pending.length, runsOf(chat.email)]).toEqual([1, [0]]);
    const { result } = await chat.run(finishing(), { decisions: approving(...pending) });
    expect([toldOf(result, "e"), runsOf(chat.email)]).toEqual(['"sent"', [1]]);
  });

  test("an agentTool that needs approval is asked for it once", async () => {
    const chat = shop(form, { settings: { needsApproval: true } });
    const script = byAgent({
      parent: [[delegate("a", "research")], "Done."],
      research: [refunding(), "Refunded."],
    });
    await chat.run(script, GO);
    const { pending } = (await chat.run(script, { decisions: { a: APPROVED } })).result;
    expect(pending).toMatchObject([{ name: "refund" }]);
    expect((await chat.run(script, { decisions: approving(...pending) })).result.text).toBe("Done.");
  });

  test.each([
    ["a new prompt", { prompt: "Never mind." }],
    ["a regenerate", { regenerate: "q1" }],
  ])("if %s overtakes the pause, the parent model hears which inner calls ran", async (_, options) => {
    const { chat, decisions } = await pausedShop(form);
    const { requests } = await chat.run(["Fine."], options);
    expect(JSON.stringify(requests[0].messages)).toMatch(/ran[^"]*find/);
    await chat.run([], { decisions });
    expect(runsOf(chat.refund)).toEqual([0]);
  });

  test("if an edit overtakes the pause, the parent model hears which inner calls ran", async () => {
    const { chat } = await pausedShop(form);
    const { requests } = await chat.run(["Fine."], { prompt: "Never mind.", replace: "q1" });
    expect(JSON.stringify(requests[0].messages)).toContain("find");
  });

  test("a steering message goes to the parent, and not to the sub-agent at work", async () => {
    const chat = shop(form);
    const research = [after(() => chat.steer("Hurry."), [call("f", "find")]), "Found."];
    const { requests } = await chat.run(
      byAgent({ parent: [[delegate("a", "research")], "Done."], research }),
      GO,
    );
    expect(requests.map((request) => timesIn(request, "Hurry."))).toEqual([0, 0, 0, 1]);
  });

  test("a stop reaches the sub-agent, and the parent model later hears what ran", async () => {
    const chat = shop(form);
    const research = [[call("f", "find")], after(chat.stop, [call("g", "find")])];
    const { result } = await chat.run(byAgent({ parent: [[delegate("a", "research")]], research }), GO);
    expect([result.status, runsOf(chat.find)]).toEqual(["cancelled", [1]]);
    expect(toldOf((await chat.run(["Fine."], GO)).requests[0], "a")).toMatch(/ran.*find/);
  });

  test("a stop before an approved inner call starts keeps the approval", async () => {
    const { chat, decisions } = await pausedShop(form);
    const isInnerClaim = ({ changes }) => changes.some(({ change }) => change?.type === "claim");
    const store = interrupted(isInnerClaim, chat.stop, chat.store);
    expect((await chat.run([], { decisions, store })).result.status).toBe("cancelled");
    expect([(await chat.load()).state, runsOf(chat.refund)]).toEqual(["paused", [0]]);
    expect((await chat.run(finishing(), GO)).result.text).toBe("Done.");
    expect(runsOf(chat.refund)).toEqual([1]);
  });

  test("with no store, a call that waits is answered as not run", async () => {
    const chat = shop(form);
    const script = byAgent({
      parent: [[delegate("a", "research")], "Done."],
      research: [[...refunding(), call("b", "build")], "No."],
    });
    const { result, requests } = await chat.run(script, {
      prompt: "Go.",
      store: undefined,
      conversationId: undefined,
    });
    for (const id of ["r", "b"]) expect(toldOf(requests[2], id)).toMatch(/did not run/);
    expect([result.text, runsOf(chat.refund)]).toEqual(["Done.", [0]]);
  });

  test("behind toolSearch, it pauses and resumes under its own name", async () => {
    const chat = shop(form, { wrap: (research) => toolSearch([research]) });
    const parent = [[call("a", "call_tool", { name: "research", input: { task: "Do it." } })]];
    const { pending } = (await chat.run(byAgent({ parent, research: [refunding()] }), GO)).result;
    expect(pending).toMatchObject([{ name: "refund", via: ["research"] }]);
    expect((await chat.load()).pending).toEqual(pending);
    const { result } = await chat.run(finishing(), { decisions: approving(...pending) });
    expect([toldOf(result, "a"), runsOf(chat.refund)]).toEqual(['"Refunded."', [1]]);
  });
});

test("a sub-agent writes only to its parent's log, and holds its lease", async () => {
  const inner = memoryStore();
  const append = jest.fn(inner.append);
  const chat = shop(runConversation, { store: { load: inner.load, append } });
  chat.find.run.mockImplementation(async () => (await chat.run([], { prompt: "Me too." })).error.code);
  const script = byAgent({
    parent: [[delegate("a", "research")], "Done."],
    research: [[call("f", "find")], "Found."],
  });
  const { requests } = await chat.run(script, GO);
  expect(toldOf(requests[2], "f")).toBe('"conflict"');
  expect(new Set(append.mock.calls.map(([id]) => id))).toEqual(new Set(["c"]));
});

test("the tool's timeout starts anew when it resumes", async () => {
  const { chat, decisions } = await pausedShop(runConversation, { settings: { timeoutMs: 30_000 } });
  setClock(Date.now() + 3_600_000);
  expect(toldOf((await chat.run(finishing(), { decisions })).result, "a")).toBe('"Refunded."');
});

test("a sub-agent that outlives its timeout has an unknown outcome, and writes nothing more", async () => {
  const { chat, decisions } = await pausedShop(runConversation);
  const [hasty, slow] = [
    shop(runConversation, { store: chat.store, settings: { timeoutMs: 300 } }),
    held("refunded"),
  ];
  hasty.refund.run.mockImplementation(slow.wait);
  const { result, requests } = await hasty.run(finishing(), { decisions });
  expect(toldOf(result, "a")).toMatch(/outcome is unknown/);
  const entries = await chat.entries();
  slow.release();
  await delay(200);
  expect([await chat.entries(), requests.map(agentOf)]).toEqual([entries, ["parent"]]);
  expect((await chat.load()).state).toBe("answered");
});

test("if the run dies inside a resumed call, that call never runs again, and the parent model is told", async () => {
  const { chat, decisions } = await pausedShop(runConversation);
  const stuck = held("refunded");
  chat.refund.run.mockImplementation(stuck.wait);
  const frozen = chat.run(finishing(), { decisions });
  await stuck.reached;
  outlastLease();
  const { result } = await chat.run(["It may be refunded."], { decisions });
  expect(toldOf(result, "a")).toMatch(/outcome is unknown.*find.*refund/);
  stuck.release();
  expect([(await frozen).error.code, runsOf(chat.refund)]).toEqual(["conflict", [1]]);
});

test("if the sub-agent's model fails after an approved call, the parent model gets one list of what ran", async () => {
  const { chat, decisions } = await pausedShop(runConversation);
  const script = byAgent({ research: [{ error: "AccessDeniedException" }], parent: ["Sorry."] });
  const told = toldOf((await chat.run(script, { decisions })).result, "a");
  expect(told.match(/effects stand: [^.]*/g)).toEqual(["effects stand: find, refund"]);
});

test("a paused sub-agent survives a snapshot", async () => {
  const chat = shop(runConversation);
  const ending = byAgent({
    parent: [[delegate("a", "research")]],
    research: [[call("f", "find")], refunding()],
  });
  const { pending } = (await compactAway(chat, ending)).result;
  expect((await chat.load()).pending).toEqual(pending);
  const { requests } = await chat.run(finishing(), { decisions: approving(...pending) });
  expect([toldOf(requests[0], "f"), runsOf(chat.find, chat.refund)]).toEqual(['"found"', [1, 1]]);
});

test.each([{ store: memoryStore() }, { prompt: "Hi." }, { maxTokens: 5 }])(
  "agentTool refuses the option in %p at once",
  (option) => {
    expect(() => agentTool({ name: "a", description: "A.", modelId: CLAUDE, ...option })).toThrow(
      Object.keys(option)[0],
    );
  },
);

describe("in a durable run", () => {
  beforeAll(() => LocalDurableTestRunner.setupTestEnvironment());
  afterAll(() => LocalDurableTestRunner.teardownTestEnvironment());

  test("a call that waits is answered as not run", async () => {
    const refund = tool("refund", undefined, { needsApproval: true });
    const bedrock = await endpoint(
      byAgent({ parent: [[delegate("a", "research")], "Done."], research: [refunding(), "No."] }),
    );
    const options = {
      ...bedrock.options,
      toolbox: createToolbox([agent("research", [refund])]),
      prompt: "Go.",
    };
    const handlerFunction = withDurableExecution(
      async (_, context) => (await runDurableConversation(context, options)).status,
    );
    expect((await new LocalDurableTestRunner({ handlerFunction }).run()).getResult()).toBe("done");
    expect(toldOf(bedrock.requests[2], "r")).toMatch(/did not run/);
    expect(runsOf(refund)).toEqual([0]);
  });
});
