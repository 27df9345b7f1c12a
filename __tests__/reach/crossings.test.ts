// Where stops, steering, late results and sub-agents meet each other, hooks and snapshots.
import { agentTool, createToolbox, memoryStore, runConversation, steer, stopRun } from "converse-tools";
import { call, CLAUDE, tool } from "../support/helpers.js";
import { approving, changesOf, interrupted, isRelease, reachableChat, timesIn } from "./chat.js";

const TASK = { task: "Help." };
const DEPLOY = { name: "deploy", inputSchema: { type: "object" }, external: true };

function withAgent(more = {}) {
  const refund = tool("refund", () => "refunded", { needsApproval: true });
  const agent = agentTool({
    name: "agent",
    modelId: CLAUDE,
    toolbox: createToolbox([refund, DEPLOY]),
    ...more,
  });
  return { refund, agent };
}

/** A chat in which `act` is done just before the first entry that has this change and gives up the lease. */
function actingAtRelease(type, act) {
  const inner = memoryStore();
  const isMoment = (entry) => isRelease(entry) && changesOf(entry).includes(type);
  return reachableChat(runConversation, { store: interrupted(isMoment, () => act(inner), inner) });
}

/** Enough turns for a compaction and a snapshot to leave all before them behind. */
async function age(chat) {
  const answering = () => "Words. ".repeat(300);
  for (let turn = 0; turn < 16; turn++)
    await chat.run(answering, { prompt: `Turn ${turn}.`, compact: { atTokens: 3000 } });
  expect((await chat.store.load("c")).some(({ snapshot }) => snapshot?.base)).toBe(true);
}

test("sub-agents that a tool of the user's starts have a conversation each, and cannot pause", async () => {
  const { agent, refund } = withAgent();
  const both = tool("both", async (_, given) => [
    await agent.run({ task: "Ann." }, given),
    await agent.run({ task: "Bob." }, given),
  ]);
  const chat = reachableChat(runConversation, { tools: [both] });
  const script = [[call("b", "both")], [call("r", "refund")], "For Ann.", "For Bob.", "Done."];
  const { result, requests } = await chat.run(script, { prompt: "Go." });
  expect(result.status).toBe("done");
  expect([timesIn(requests[4], "For Ann."), timesIn(requests[4], "For Bob.")]).toEqual([1, 1]);
  expect(refund.run).not.toHaveBeenCalled();
});

test("a hook that caches results is given none for a call that waits", async () => {
  const { agent, refund } = withAgent();
  const chat = reachableChat(runConversation, { tools: [agent] });
  const cache = {};
  const middleware = [{ tool: async (given, next) => (cache[given.name] ??= await next()) }];
  const { result } = await chat.run([[call("a", "agent", TASK)], [call("r", "refund")]], {
    prompt: "Go.",
    middleware,
  });
  await chat.run(["Refunded.", "Done."], { decisions: approving(...result.pending), middleware });
  expect(refund.run).toHaveBeenCalledTimes(1);
});

test("a refusal of a sub-agent that has started is rejected, and it still waits", async () => {
  const chat = reachableChat(runConversation, { tools: [withAgent().agent] });
  await chat.run([[call("a", "agent", TASK)], [call("r", "refund")]], { prompt: "Go." });
  const { error } = await chat.run([], { decisions: { a: { approved: false } } });
  expect(error).toMatchObject({ code: "invalid_request", message: expect.stringContaining("has started") });
  expect((await chat.load()).state).toBe("paused");
});

test("a sub-agent's late result passes that sub-agent's hooks", async () => {
  const masking = {
    tool: async (_, next) => ({
      toolResult: { ...(await next()).toolResult, content: [{ text: "MASKED" }] },
    }),
  };
  const chat = reachableChat(runConversation, { tools: [withAgent({ middleware: [masking] }).agent] });
  await chat.run([[call("a", "agent", TASK)], [call("d", "deploy")]], { prompt: "Go." });
  await chat.run(["Not yet."], { prompt: "And?" });
  const { requests } = await chat.run(["Deployed."], { decisions: { "a/d": { result: "SECRET" } } });
  expect([timesIn(requests[0], "MASKED"), timesIn(requests[0], "SECRET")]).toEqual([1, 0]);
});

test("a stop that lands as the run pauses hands out no call", async () => {
  const chat = actingAtRelease("pause", (store) => stopRun(store, "c"));
  const { result } = await chat.run([[call("d", "deploy")]], { prompt: "Deploy." });
  expect([result.status, (await chat.load()).state]).toEqual(["cancelled", "unfinished"]);
  const { requests } = await chat.run(["Noon."], { prompt: "The time?" });
  expect([timesIn(requests[0], "did not run"), timesIn(requests[0], "[The user stopped")]).toEqual([1, 1]);
});

test("a message that is stopped as the answer lands is marked before the next question", async () => {
  const chat = actingAtRelease("reply", (store) =>
    steer(store, "c", "Email all.").then(() => stopRun(store, "c")),
  );
  await chat.run(["Hello."], { prompt: "Hi." });
  const { requests } = await chat.run(["Noon."], { prompt: "The time?" });
  expect(JSON.stringify(requests[0].messages)).toMatch(/Email all.*The user stopped.*The time/);
});

test("a question that failed is not taken for a repeated message", async () => {
  const chat = reachableChat();
  await chat.run(() => ({ error: "InternalServerException" }), { prompt: "Hi.", promptId: "m1" });
  expect(await steer(chat.store, "c", "Hi.", { promptId: "m1" })).toBe(false);
});

test("a job that an edit dropped reports after a snapshot, and a repeat gives the answer to it", async () => {
  const chat = reachableChat();
  await chat.run([[call("d", "deploy")]], { prompt: "Deploy.", promptId: "m1" });
  await chat.run(["Not yet."], { prompt: "And?" });
  await chat.run(["Hello."], { prompt: "Hi.", replace: "m1" });
  await age(chat);
  const decisions = { d: { result: "live" } };
  expect((await chat.run(["Deployed."], { decisions })).result.text).toBe("Deployed.");
  await age(chat);
  expect((await chat.run([], { decisions })).result.text).toBe("Deployed.");
});

test.each(["m1", { id: "m1" }, { promptId: " " }])(
  "stopRun refuses %j as its last argument",
  async (options) => {
    await expect(stopRun(memoryStore(), "c", options)).rejects.toMatchObject({ code: "invalid_request" });
  },
);
