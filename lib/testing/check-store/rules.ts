import { randomBytes } from "node:crypto";
import type { EntryRange } from "../../journal/store.js";
import { isObject } from "../../support/values.js";
import { demand, isSameJson, plainCopy, show, type Probe } from "./probe.js";

interface StoreRule {
  rule: string;
  check: (probe: Probe) => Promise<void>;
}

/** Each check relies on the rules above it. What docs/reference/stores.md only recommends is not here. */
export const STORE_RULES: StoreRule[] = [
  { rule: "An unknown id has no entries", check: unknownId },
  { rule: "A load sees the latest append", check: latestAppend },
  { rule: "Ids are kept apart", check: idsApart },
  { rule: "Entries come in order", check: order },
  { rule: "A taken seq is refused", check: takenSeq },
  { rule: "Exactly one append wins a race", check: race },
  { rule: "An entry comes back whole", check: wholeEntries },
  { rule: "No object is shared with the caller", check: noSharing },
  { rule: "A range gives exactly its entries, or all", check: ranges },
  { rule: "Delete removes one whole conversation", check: deletion },
];

/** Past ten entries, the order of numbers as text differs. */
const LONG_LOG = 12;
/** Many database clients give a hundred rows, unless they are asked for the next page. */
const PAGED_LOG = 120;
const RACERS = 8;
const RACES = 3;

/** Endings that a prefix scan, a collation, a pattern, a path or a key's separator would confuse. */
const ID_ENDINGS = [
  ["", "1", "#1", ":1", "/1"],
  ["a", "A", "a ", "\u00E1", "a\u0301"],
  ["%", "_", "*", "?", "'", '"', "\\", "%61"],
  ["😀", "😁"],
].flat();

async function unknownId(probe: Probe): Promise<void> {
  const entries = await probe.load(probe.newId());
  demand(entries.length === 0, `load gave ${show(entries)} for a new id.`);
}

async function latestAppend(probe: Probe): Promise<void> {
  const id = probe.newId();
  // This fills a cache, if there is one.
  await probe.load(id);
  for (let count = 1; count <= 3; count++) {
    await probe.append(id, count - 1, `entry ${count - 1}`);
    const { length } = await probe.load(id);
    demand(length === count, `After append number ${count}, load gave a log of length ${length}.`);
  }
}

async function idsApart(probe: Probe): Promise<void> {
  const stem = probe.newId();
  const ids = ID_ENDINGS.map((ending) => stem + ending);
  for (const [index, id] of ids.entries()) {
    demand((await probe.load(id)).length === 0, `The new id ${show(id)} has the entries of another.`);
    await probe.append(id, 0, `id ${index}`);
  }
  for (const [index, id] of ids.entries()) {
    await demandLog(probe, id, [`id ${index}`], `For the id ${show(id)}`);
  }
}

async function order(probe: Probe): Promise<void> {
  const id = probe.newId();
  await demandLog(probe, id, await probe.fill(id, PAGED_LOG), `After ${PAGED_LOG} appends`);
}

async function takenSeq(probe: Probe): Promise<void> {
  const id = probe.newId();
  const writers = await probe.fill(id, 3);
  for (const seq of writers.keys()) {
    const [{ status }] = await Promise.allSettled([probe.append(id, seq, "latecomer")]);
    demand(status === "rejected", `A second append of entry ${seq} resolved.`);
    await demandLog(probe, id, writers, `After a second append of entry ${seq} was refused`);
  }
}

async function race(probe: Probe): Promise<void> {
  const id = probe.newId();
  const winners: string[] = [];
  for (let seq = 0; seq < RACES; seq++) {
    const racers = Array.from({ length: RACERS }, (_, racer) => `racer ${racer} for entry ${seq}`);
    const outcomes = await Promise.allSettled(racers.map((writer) => probe.append(id, seq, writer)));
    const won = racers.filter((_, racer) => outcomes[racer]?.status === "fulfilled");
    demand(won.length === 1, `Of ${RACERS} appends of entry ${seq} at once, ${won.length} resolved.`);
    winners.push(...won);
    await demandLog(probe, id, winners, `After the race for entry ${seq}`);
  }
}

async function wholeEntries(probe: Probe): Promise<void> {
  const contents = {
    "every kind of JSON value": [null, true, false, 0, -1.5, 1_800_000_000_123, "", "7", [], {}, [[{}]]],
    "quotes, escapes and a date as text": ["'\"\\\r\n\t \\u0000 $1 %s ", "2027-01-02T03:04:05.000Z"],
    "a NUL character": "a\0b",
    "Unicode text": "\u00E9 e\u0301 漢字 😀 \u2028 \uFEFF",
    "a lone surrogate": "\uD83D",
    "keys with $ or a dot": { $bytes: "AAEC", $$ref: { "a.b": 1 } },
    // Compression cannot shrink the first half, and a cut by bytes damages the second.
    "over 1 MB of text": randomBytes(825_000).toString("base64") + "漢😀".repeat(100_000),
  };
  for (const [what, content] of Object.entries(contents)) {
    const id = probe.newId();
    const expected = plainCopy({ content });
    const entry = await probe.append(id, 0, what, { content }).catch((cause: unknown) => {
      throw new Error(`append refused an entry with ${what}. ${String(cause)}`, { cause });
    });
    const loaded = await probe.load(id);
    demand(
      isSameJson(loaded, [{ ...entry, ...expected }]),
      `An entry with ${what} came back as ${show(loaded)}.`,
    );
  }
}

async function noSharing(probe: Probe): Promise<void> {
  const id = probe.newId();
  const entry = await probe.append(id, 0, "entry 0", { content: { list: ["kept"] } });
  const expected = [plainCopy(entry)];
  empty(entry);
  const loaded = await probe.load(id);
  demand(isSameJson(loaded, expected), "A change to an entry after its append changed the log.");
  empty(loaded);
  demand(isSameJson(await probe.load(id), expected), "A change to what load gave changed the log.");
}

async function ranges(probe: Probe): Promise<void> {
  const id = probe.newId();
  const all = await probe.fill(id, LONG_LOG);
  const tried: EntryRange[] = [
    ...[0, 2, LONG_LOG - 1, LONG_LOG, 100].map((from) => ({ from })),
    ...[0, 1, LONG_LOG].map((to) => ({ from: 0, to })),
    ...[2, 5, LONG_LOG - 1, 100, undefined].map((to) => ({ from: 2, to })),
    ...[0, 1, 3, LONG_LOG, 100].map((last) => ({ last })),
  ];
  for (const range of tried) {
    const from = range.last === undefined ? range.from : Math.max(all.length - range.last, 0);
    const exact = all.slice(from, range.to);
    const given = await probe.writers(id, range);
    demand(
      isSameJson(given, exact) || isSameJson(given, all),
      `For ${show(range)} of ${LONG_LOG} entries, load gave ${show(given)} in place of ${show(exact)}.`,
    );
  }
  for (const range of [{ from: 0 }, { last: 1 }]) {
    const given = await probe.writers(probe.newId(), range);
    demand(given.length === 0, `For ${show(range)} of a new id, load gave ${show(given)}.`);
  }
}

async function deletion(probe: Probe): Promise<void> {
  if (!probe.canDelete) return;
  const id = probe.newId();
  const longerId = `${id}#1`;
  await probe.fill(id, LONG_LOG);
  const kept = await probe.fill(longerId, 2);
  await probe.delete(id);
  await demandLog(probe, id, [], "After delete");
  await demandLog(probe, longerId, kept, "For an id that only starts like the deleted one");
  await probe.append(id, 0, "new entry 0");
  await demandLog(probe, id, ["new entry 0"], "After the deleted id was used again");
}

async function demandLog(probe: Probe, id: string, expected: string[], when: string): Promise<void> {
  const given = await probe.writers(id);
  demand(isSameJson(given, expected), `${when}, load gave ${show(given)} in place of ${show(expected)}.`);
}

/** At every depth. What is frozen stays as it is, and is safe to share. */
function empty(value: unknown): void {
  if (!isObject(value)) return;
  for (const [key, inner] of Object.entries(value)) {
    empty(inner);
    Reflect.deleteProperty(value, key);
  }
  if (Array.isArray(value)) Reflect.set(value, "length", 0);
}
