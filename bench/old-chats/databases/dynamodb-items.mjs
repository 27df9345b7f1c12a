import { dynamoStore } from "#converse-tools/dynamodb";

/**
 * The items that `dynamoStore` writes for these entries, without its three requests for each and its pacing.
 * `storedItem(seq)` reads an entry's item from before them.
 */
export async function* itemsFor(id, entries, storedItem) {
  /** An append reads only the first entry's item and the one before its own. */
  const known = new Map();
  const written = [];

  const client = {
    async send({ input: { Item, ExpressionAttributeValues } }) {
      if (Item) {
        written.push(Item);
        if (Number(Item.seq.N) >= 0) known.set(Number(Item.seq.N), Item);
        return {};
      }
      const seq = Number(ExpressionAttributeValues[":from"].N);
      if (!known.has(seq)) known.set(seq, await storedItem(seq));
      return { Items: [known.get(seq)].filter(Boolean) };
    },
  };

  for await (const { seq, text } of entries) {
    // Each store keeps its own pace, and a new one has a second's worth to spend.
    await dynamoStore({ client, tableName: "unused" }).append(id, seq, JSON.parse(text));
    if (seq > 1) known.delete(seq - 1);
    yield* written.splice(0);
  }
}
