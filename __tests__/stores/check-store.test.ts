// That the library's own stores pass is in stores.test.ts.
import { memoryStore } from "converse-tools";
import { checkStore } from "converse-tools/testing";
import { afterTest, never } from "../support/helpers.js";

/** A right store that ignores the range, but for the parts that `parts` replaces. */
function storeWith({
  key = (id) => id,
  write = (entry) => JSON.stringify(entry),
  read = (row) => JSON.parse(row),
  methods = () => ({}),
} = {}) {
  const logs = new Map();
  const store = {
    load: async (id) => (logs.get(key(id)) ?? []).map((row) => read(row)),
    async append(id, seq, entry) {
      const log = logs.get(key(id)) ?? [];
      if (seq in log) throw new Error("taken");
      log[seq] = write(entry);
      logs.set(key(id), log);
    },
    delete: async (id) => void logs.delete(key(id)),
  };
  return { logs, ...store, ...methods(store, logs) };
}

const withMethods = (methods) => storeWith({ methods });
const withText = (change) => storeWith({ write: (entry) => change(JSON.stringify(entry)) });
const withLoad = (change) =>
  withMethods((store) => ({ load: async (id, range) => change(await store.load(id), range) }));
const withRange = (pick) => withLoad((all, range) => (range ? pick(all, range) : all));
const exactly = (all, { from, to, last }) =>
  last === undefined ? all.slice(from, to) : all.slice(Math.max(all.length - last, 0));
const refuse = (message) => Promise.reject(new Error(message));
const frozen = (text) => JSON.parse(text, (_, value) => Object.freeze(value));

function cachingStore() {
  const cache = new Map();
  return withMethods((store) => ({
    load: (id) => cache.get(id) ?? cache.set(id, store.load(id)).get(id),
  }));
}

/** It looks whether the seq is free, and writes a moment later. `settle` says how the losers of a race end. */
const checkThenWrite = (settle) =>
  withMethods((store, logs) => ({
    async append(id, seq, entry) {
      if (seq < (await store.load(id)).length) throw new Error("taken");
      const log = logs.get(id) ?? [];
      const hasLost = seq in log;
      log[seq] = JSON.stringify(entry);
      logs.set(id, log);
      if (hasLost) await settle();
    },
  }));

const BROKEN = {
  "An unknown id has no entries": {
    "gives undefined": () => withLoad((all) => (all.length > 0 ? all : undefined)),
    rejects: () => withLoad((all) => (all.length > 0 ? all : refuse("not found"))),
  },
  "A load sees the latest append": {
    "reads from a cache": cachingStore,
    "lags by one entry": () => withLoad((all) => all.slice(0, -1)),
  },
  "Ids are kept apart": {
    "ignores case": () => storeWith({ key: (id) => id.toLowerCase() }),
    "ignores a space at the end": () => storeWith({ key: (id) => id.trimEnd() }),
    "normalises Unicode": () => storeWith({ key: (id) => id.normalize() }),
    "makes file names of ids": () => storeWith({ key: (id) => id.replace(/[^\w-]/g, "_") }),
    "scans by prefix": () =>
      withMethods((store, logs) => ({
        async load(id) {
          const ids = [...logs.keys()].filter((key) => key.startsWith(id));
          return (await Promise.all(ids.map(store.load))).flat();
        },
      })),
  },
  "Entries come in order": {
    "gives the newest first": () => withLoad((all) => all.reverse()),
    "sorts seq as text": () => withLoad((all) => all.sort((a, b) => `${a.seq}`.localeCompare(`${b.seq}`))),
  },
  "A taken seq is refused": {
    "swallows the conflict": () =>
      withMethods((store) => ({ append: (...args) => store.append(...args).catch(() => {}) })),
    "rejects after it has overwritten": () =>
      withMethods((store, logs) => ({
        append: (id, seq, entry) =>
          store.append(id, seq, entry).catch(() => {
            logs.get(id)[seq] = JSON.stringify(entry);
            return refuse("taken");
          }),
      })),
  },
  "Exactly one append wins a race": {
    "checks and then writes": () => checkThenWrite(() => {}),
    "keeps a loser's entry": () => checkThenWrite(() => refuse("taken")),
  },
  "An entry comes back whole": {
    "drops NUL": () => withText((text) => text.replace("a\\u0000", "a")),
    "loses emoji": () => withText((text) => text.replaceAll("😀", "?")),
    "mends lone surrogates": () => withText((text) => text.replace("\\ud83d", "\uFFFD")),
    "renames $ keys": () => withText((text) => text.replaceAll('"$', '"_')),
    "refuses over 1 MB": () =>
      withMethods((store) => ({
        append: (id, seq, entry) =>
          JSON.stringify(entry).length > 2 ** 20 ? refuse("too large") : store.append(id, seq, entry),
      })),
    "revives dates": () =>
      storeWith({
        read: (row) => JSON.parse(row, (_, value) => (/^2027-/.test(value) ? new Date(value) : value)),
      }),
  },
  "No object is shared with the caller": {
    "keeps the caller's entry": () => storeWith({ write: (entry) => entry, read: structuredClone }),
    "hands out its own entries": () => storeWith({ write: structuredClone, read: (row) => row }),
    "copies only the top level": () => storeWith({ write: structuredClone, read: (row) => ({ ...row }) }),
  },
  "A range gives exactly its entries, or all": {
    "includes `to`": () =>
      withRange((all, range) => exactly(all, { ...range, to: range.to && range.to + 1 })),
    "honours `from` and not `to`": () => withRange((all, { from }) => all.slice(from)),
    "gives the first for the last": () => withRange((all, { last }) => all.slice(0, last)),
    "gives the last ones backwards": () =>
      withRange((all, range) => (range.last ? exactly(all, range).reverse() : all)),
  },
  "Delete removes one whole conversation": {
    "deletes nothing": () => withMethods(() => ({ delete: async () => {} })),
    "deletes one page": () =>
      withMethods((_, logs) => ({ delete: async (id) => logs.get(id).splice(0, 10) })),
    "deletes by prefix": () =>
      withMethods((_, logs) => ({
        async delete(id) {
          for (const key of logs.keys()) if (key.startsWith(id)) logs.delete(key);
        },
      })),
  },
};

describe.each(Object.entries(BROKEN))("%s", (rule, stores) => {
  test.each(Object.entries(stores))("this rule is named for a store that %s", async (_, makeStore) => {
    await expect(checkStore(makeStore())).rejects.toThrow(`The store breaks the rule "${rule}".`);
  });
});

class StoreWithFields {
  #inner = memoryStore();
  load(id, range) {
    return this.#inner.load(id, range);
  }
  append(id, seq, entry) {
    return this.#inner.append(id, seq, entry);
  }
}

test.each([
  ["ignores the range, and takes a seq that follows no entry", () => storeWith()],
  ["honours only `last`", () => withRange((all, range) => (range.last ? exactly(all, range) : all))],
  [
    "reorders keys",
    () => withLoad((all) => all.map((one) => Object.fromEntries(Object.entries(one).reverse()))),
  ],
  ["copies with structuredClone", () => storeWith({ write: structuredClone, read: structuredClone })],
  [
    "shares frozen entries",
    () => storeWith({ write: (one) => frozen(JSON.stringify(one)), read: (row) => row }),
  ],
  ["is a class with no delete", () => new StoreWithFields()],
])("a store that %s passes, also a second time", async (_, makeStore) => {
  const store = makeStore();
  await checkStore(store);
  await checkStore(store);
});

test.each([
  ["passes", () => storeWith()],
  ["fails", () => withLoad((all) => all.reverse())],
])("a check that %s removes its own conversations, and no other", async (_, makeStore) => {
  const store = makeStore();
  await store.append("real", 0, { version: 3 });
  await checkStore(store).catch(() => {});
  expect([...store.logs.keys()]).toEqual(["real"]);
});

test("the store's own error is quoted, and is the cause", async () => {
  const cause = new Error("no connection");
  await expect(checkStore(withLoad(() => Promise.reject(cause)))).rejects.toMatchObject({
    message: expect.stringContaining("A call failed: no connection"),
    cause,
  });
});

test("a store that never answers fails the check, and does not hang it", async () => {
  jest.useFakeTimers();
  afterTest(() => jest.useRealTimers());
  const outcome = checkStore(withLoad(never)).catch((error) => error);
  await jest.runAllTimersAsync();
  expect((await outcome).message).toMatch(/breaks the rule "An unknown id has no entries". A call failed/);
});
