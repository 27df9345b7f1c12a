// Version 0.1.0 wrote these fixtures. Never write them anew: users' tables hold the like of them.
import { gunzipSync } from "node:zlib";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import claimedTurn from "../fixtures/claimed-turn-v1.json";
import itemsInParts from "../fixtures/dynamodb-parts-v1.json";
import pausedTurn from "../fixtures/paused-turn-v1.json";
import unknownBlock from "../fixtures/unknown-block-v1.json";
import withdrawnQuestion from "../fixtures/withdrawn-question-v1.json";
import { startDynamo } from "../support/dynamo.js";
import { assistant, call, result, resultsIn, said, user } from "../support/helpers.js";
import { APPROVED, chatOf, setClock, storedChat, textsIn } from "./chat.js";

describe("a paused turn", () => {
  test("it opens whole, with its open calls pending", async () => {
    const chat = await chatOf(pausedTurn);
    expect(await chat.load()).toMatchObject({
      state: "paused",
      messages: [
        user("Where is order 1?"),
        assistant(call("a", "look", { order: 1 })),
        user(result("a", '"order 1"')),
        assistant("It has shipped."),
        user("Refund it."),
        assistant("I will refund it.", call("b", "look", { order: 2 }), call("p", "pay", { order: 1 })),
      ],
      pending: [
        { toolUseId: "b", name: "look", input: { order: 2 } },
        { toolUseId: "p", name: "pay", input: { order: 1 } },
      ],
    });
  });

  test("a decision for the gated call runs the whole turn", async () => {
    const chat = await chatOf(pausedTurn);
    const { messages } = await chat.run(["Paid."], { decisions: { p: APPROVED } });
    expect(messages.slice(6)).toEqual([
      user(result("b", '"seen"'), result("p", '"paid"')),
      assistant("Paid."),
    ]);
  });

  test("going on adds version 3 entries, and leaves the old ones as they are", async () => {
    const chat = await chatOf(pausedTurn);
    await chat.run(["Paid."], { decisions: { p: APPROVED } });
    const entries = await chat.entries();
    expect(entries.splice(0, pausedTurn.length)).toEqual(pausedTurn);
    expect(new Set(entries.map(({ version }) => version))).toEqual(new Set([3]));
  });

  test("its questions have ids, which are the same at each load", async () => {
    const chat = await chatOf(pausedTurn);
    const { prompts } = await chat.load();
    expect(prompts).toEqual([
      { promptId: expect.any(String), index: 0, at: 0 },
      { promptId: expect.any(String), index: 4, at: 0 },
    ]);
    expect((await chat.load()).prompts).toEqual(prompts);
  });

  test("an old question can be answered anew, and keeps its call", async () => {
    const chat = await chatOf(pausedTurn);
    const [{ promptId }] = (await chat.load()).prompts;
    const { messages } = await chat.run(["On its way."], { regenerate: promptId });
    expect(messages).toEqual([
      user("Where is order 1?"),
      assistant(call("a", "look", { order: 1 })),
      user(result("a", '"order 1"')),
      assistant("On its way."),
    ]);
  });
});

describe("a claimed turn", () => {
  const { claimedUntil } = claimedTurn.at(-1);

  test("the claim is honoured while it lasts, even for longer than a lease", async () => {
    const chat = await chatOf(claimedTurn);
    setClock(claimedUntil - 120_000);
    expect((await chat.load()).state).toBe("running");
    expect((await chat.run([], { prompt: "Hello?" })).error.code).toBe("conflict");
  });

  test("once the claim has expired, it opens as unfinished", async () => {
    const chat = await chatOf(claimedTurn);
    setClock(claimedUntil + 100);
    expect(await chat.load()).toMatchObject({
      state: "unfinished",
      messages: [user("Refund order 1."), assistant(call("p", "pay", { order: 1 }))],
      pending: [],
    });
  });

  test.each([[{}], [{ decisions: { p: APPROVED } }], [{ prompt: "Well?" }]])(
    "once the claim has expired, going on with %j closes the call as unknown",
    async (options) => {
      const chat = await chatOf(claimedTurn);
      setClock(claimedUntil + 100);
      const { result, messages } = await chat.run(["Not sure."], options);
      expect(result.text).toBe("Not sure.");
      expect(resultsIn(messages).map(said)).toEqual([expect.stringMatching(/outcome is unknown/)]);
      expect(chat.pay.run).not.toHaveBeenCalled();
    },
  );
});

test("a withdrawn question is in neither the history nor the prompts", async () => {
  const chat = await chatOf(withdrawnQuestion);
  expect(await chat.load()).toMatchObject({
    state: "answered",
    messages: [user("Hi."), assistant("Hello.")],
    prompts: [{ index: 0 }],
  });
});

test("a conversation goes on after a withdrawn question", async () => {
  const chat = await chatOf(withdrawnQuestion);
  await chat.run(["Yes."], { prompt: "Still there?" });
  expect(textsIn((await chat.load()).messages)).toEqual(["Hi.", "Hello.", "Still there?", "Yes."]);
});

test("a stored block of an unknown kind opens, and is sent back intact", async () => {
  const hologram = { shape: "cube", $ref: "#", sides: [1, 2] };
  const chat = await chatOf(unknownBlock);
  expect((await chat.load()).messages[1]).toEqual(assistant({ $unknown: ["hologram", hologram] }, "A cube."));
  const { requests } = await chat.run(["A ball."], { prompt: "Another." });
  expect(requests[0].messages[1]).toEqual(assistant({ hologram }, "A cube."));
});

test("a DynamoDB entry in parts opens byte for byte, and goes on", async () => {
  const { client, tableName, store } = await startDynamo();
  for (const { part, ...item } of itemsInParts) {
    const unpacked = part && { part: { B: gunzipSync(Buffer.from(part.gzip, "base64")) } };
    await client.send(new PutItemCommand({ TableName: tableName, Item: { ...item, ...unpacked } }));
  }
  const chat = storedChat(store);
  await chat.run(["Paid."], { decisions: { p: APPROVED } });
  const [question, ...rest] = (await chat.load()).messages;
  expect(Buffer.alloc(600_000, 7).equals(question.content[1].image.source.bytes)).toBe(true);
  expect(rest).toEqual([
    assistant(call("p", "pay", { order: 1 })),
    user(result("p", '"paid"')),
    assistant("Paid."),
  ]);
});
