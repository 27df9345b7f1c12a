import { isObject } from "../values.js";

/** An object's keys and members by turns, as they were. */
type Contents = [holder: object, keysAndMembers: unknown[]];

/**
 * `compute` with a cache, for data that its owner may change in place. A change at any depth has it computed again.
 * Data of more objects than `maxObjectsFor` gives costs more to watch than to compute, and is not kept.
 */
export function cachedUntilChanged<Data extends object, Value>(
  compute: (data: Data) => Value,
  maxObjectsFor: (value: Value) => number = () => Infinity,
): (data: Data) => Value {
  const cache = new WeakMap<Data, { contents: Contents[]; value: Value }>();
  return (data) => {
    const known = cache.get(data);
    if (known?.contents.every(isUnchanged)) return known.value;
    const value = compute(data);
    const contents = contentsOf(data, maxObjectsFor(value));
    if (contents) cache.set(data, { contents, value });
    return value;
  };
}

/** Each object is read once, since data may contain itself or share its parts many times over. Bytes are not read. */
function contentsOf(data: object, maxObjects: number): Contents[] | undefined {
  const holders = new Set([data]);
  const contents: Contents[] = [];
  for (const holder of holders) {
    const keysAndMembers: unknown[] = [];
    for (const key in holder) {
      const member: unknown = holder[key as keyof object];
      keysAndMembers.push(key, member);
      if (isObject(member) && !ArrayBuffer.isView(member)) holders.add(member);
      if (holders.size > maxObjects) return undefined;
    }
    contents.push([holder, keysAndMembers]);
  }
  return contents;
}

function isUnchanged([holder, keysAndMembers]: Contents): boolean {
  let index = 0;
  for (const key in holder) {
    if (key !== keysAndMembers[index++] || holder[key as keyof object] !== keysAndMembers[index++])
      return false;
  }
  return index === keysAndMembers.length;
}
