import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { loadMessages, runConversation } from "converse-tools";
import { dynamoStore } from "converse-tools/dynamodb";
import { entry, startDynamo } from "../../support/dynamo.js";
import { afterTest, endpoint, largeTest, runScript } from "../../support/helpers.js";

const threeParts = { version: 1, text: "x".repeat(800_000) };
const throttled = () =>
  Object.assign(new Error("slow down"), { name: "ProvisionedThroughputExceededException" });

/** A store whose every put first passes `admit`. `parts` lists those that reached the table. */
async function startBehind(admit) {
  const { url, tableName, items } = await startDynamo();
  const client = new DynamoDBClient({ endpoint: url });
  afterTest(() => client.destroy());
  const parts = [];
  client.middlewareStack.add((next, { commandName }) => async (args) => {
    if (commandName !== "PutItemCommand") return next(args);
    const { Item } = args.input;
    await admit(Item);
    if (Item.part) parts.push(Item.seq.N);
    return next(args);
  });
  return { store: dynamoStore({ client, tableName }), parts, items };
}

const isSecondPart = ({ part, seq }) => part && seq.N.endsWith("00001");

largeTest("two photos of 3 MB are saved at a partition's rate, with no part written twice", async () => {
  let [units, filledAt] = [1000, performance.now()];
  const { store, parts, items } = await startBehind(({ part, entry }) => {
    const now = performance.now();
    [units, filledAt] = [Math.min(units + now - filledAt, 1000), now];
    const cost = Math.ceil((part?.B.length ?? entry?.S.length ?? 1) / 1024);
    if (cost > units) throw throttled();
    units -= cost;
  });
  const photos = [1, 2].map((fill) => Buffer.alloc(3_000_000, fill));
  const prompt = [
    { text: "Compare." },
    ...photos.map((bytes) => ({ image: { format: "png", source: { bytes } } })),
  ];
  const bedrock = await endpoint(["Alike."]);
  await runConversation({ ...bedrock.options, store, conversationId: "c", prompt });

  const [{ content }] = await loadMessages(store, "c");
  expect(photos.map((bytes, n) => bytes.equals(content[n + 1].image.source.bytes))).toEqual([true, true]);
  expect(parts).toHaveLength(22);
  expect((await items()).filter(({ part }) => part)).toHaveLength(22);
});

test.each([
  ["part", isSecondPart],
  ["commit", ({ parts }) => parts],
])("a throttled %s is sent again by itself", async (_, isRefused) => {
  let refusals = 3;
  const { store, parts } = await startBehind(
    (item) => isRefused(item) && refusals-- > 0 && Promise.reject(throttled()),
  );
  await store.append("c", 0, threeParts);
  expect(parts).toHaveLength(3);
  expect(await store.load("c")).toEqual([threeParts]);
});

test("an equal entry goes on with the parts that a failed append left", async () => {
  let failures = 1;
  const { store, parts } = await startBehind(
    (item) => isSecondPart(item) && failures-- > 0 && Promise.reject(new Error("down")),
  );
  await expect(store.append("c", 0, threeParts)).rejects.toThrow("down");
  await store.append("c", 0, { ...threeParts });
  expect(parts).toHaveLength(3);
  expect(await store.load("c")).toEqual([threeParts]);
});

test("an equal entry joins an append in progress, and is refused unwritten once that has landed", async () => {
  const { store, parts } = await startBehind(() => {});
  await store.append("c", 0, entry(0));
  await Promise.all([store.append("c", 1, threeParts), store.append("c", 1, { ...threeParts })]);
  await expect(store.append("c", 1, threeParts)).rejects.toMatchObject({ code: "conflict" });
  expect(parts).toHaveLength(3);
});

test.each([0, 1])(
  "entry %i is not committed if its conversation is deleted between two tries",
  async (seq) => {
    let failures = 1;
    const { store, items } = await startBehind(
      (item) => isSecondPart(item) && failures-- > 0 && Promise.reject(new Error("down")),
    );
    if (seq > 0) await store.append("c", 0, entry(0));
    await expect(store.append("c", seq, threeParts)).rejects.toThrow("down");
    await store.delete("c");
    await expect(store.append("c", seq, threeParts)).rejects.toMatchObject({ code: "conflict" });
    expect(await items()).toEqual([]);
  },
);

test.each([
  ["amid the parts", "4"],
  ["before the commit", "5"],
])("after SIGKILL %s, the log is as it was and goes on", async (_, fatalPut) => {
  const { url, store, items } = await startDynamo();
  await store.append("c", 0, entry(0));
  await expect(
    runScript("__tests__/integrations/dynamodb/killed-append.ts", { args: [url, fatalPut] }),
  ).rejects.toMatchObject({ signal: "SIGKILL" });
  expect(await store.load("c", { last: 1 })).toEqual([entry(0)]);
  await store.append("c", 1, threeParts);
  expect(await store.load("c")).toEqual([entry(0), threeParts]);
  await store.delete("c");
  expect(await items()).toEqual([]);
});
