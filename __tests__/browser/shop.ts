import { createServer } from "node:http";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { agentTool, createToolbox, memoryStore, runConversation } from "converse-tools";
import { afterTest, endpoint, gate, tool } from "../support/helpers.js";
import { asJson } from "./clients.js";

const AMOUNT = { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] };

/**
 * A chat route on loopback. The user approves `refund`, a manager approves `pay`, and the browser answers `pick`.
 * The sub-agent `research` has the same tools.
 */
export async function openShop(protocol, script, settings = {}) {
  const bedrock = await endpoint(script);
  const tools = {
    look: tool("look", () => ({ item: "Kettle" })),
    secret: tool("secret", () => "SECRET-RESULT"),
    refund: tool("refund", ({ cents }) => ({ paid: cents }), { needsApproval: true, inputSchema: AMOUNT }),
    pay: tool("pay", ({ cents }) => ({ paid: cents }), { needsApproval: true, inputSchema: AMOUNT }),
    pick: { name: "pick", inputSchema: { type: "object" }, external: true },
  };
  const inner = createToolbox(Object.values(tools));
  const research = agentTool({ ...bedrock.options, name: "research", description: "Looks.", toolbox: inner });
  const store = settings.store ?? memoryStore();
  const run = {
    ...bedrock.options,
    toolbox: inner.with([research]),
    store,
    conversationId: "c",
  };
  const options = { ...run, showTools: ["look"], userApproves: ["refund"], ...settings };
  const posts = [];
  const wire = [];

  async function answerTo(request) {
    if (request.method === "GET") return protocol.resumeChat(options);
    posts.push(await json(request));
    return protocol.chatResponse(posts.at(-1), options);
  }

  const server = createServer(async (request, response) => {
    const answer = await answerTo(request);
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    if (!answer.body) return void response.end();
    const body = Readable.fromWeb(answer.body).on("data", (chunk) => wire.push(chunk));
    await pipeline(body, response).catch(() => {});
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  afterTest(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const load = async (page = {}) =>
    asJson(await protocol.loadChat(options.store, "c", { ...options, ...page }));
  const openTab = async ({ last, postsNewestOnly } = {}) =>
    protocol.open(url, await load({ last }), { postsNewestOnly });

  return {
    ...tools,
    bedrock,
    store,
    options,
    posts,
    load,
    openTab,
    tab: await openTab(),
    wire: () => Buffer.concat(wire).toString(),
    post: (body) => fetch(url, { method: "POST", body: JSON.stringify(body) }),
    /** Has `look` wait, from when it has `started` until it is told to `finish`. */
    holdLook() {
      const [started, released] = [gate(), gate()];
      tools.look.run.mockImplementation(() => started.open() ?? released.opened);
      return { started: started.opened, finish: () => released.open({ item: "Kettle" }) };
    },
    manage: (decisions) => runConversation({ ...run, decisions }),
    async expectSameAfterReload(tab = this.tab) {
      expect(asJson(tab.messages())).toEqual(await load());
    },
    /** For a page that gets no snapshot, since it is large or has posted only a part. */
    async expectAlikeAfterReload(tab = this.tab, page = {}) {
      expect(protocol.comparable(tab.messages())).toEqual(protocol.comparable(await load(page)));
    },
  };
}
