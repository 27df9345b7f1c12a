import fc from "fast-check";
import { dataText, toJsonText } from "../../lib/support/json/json-text.js";

test("a value's whole text is the same by the quick way for plain JSON as by the way that can cut it", () => {
  const anything = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withSparseArray: true,
    withTypedArray: true,
    withBoxedValues: true,
    withNullPrototype: true,
  });
  const property = fc.property(fc.oneof(fc.jsonValue(), anything), (value) => {
    expect(toJsonText(value)).toBe(dataText(value, "value", Infinity));
  });
  fc.assert(property, { seed: 24, numRuns: 500 });
});

test("plain data that contains itself is still written", () => {
  const loop = { name: "a" };
  Object.assign(loop, { left: loop, right: loop });
  expect(toJsonText(loop)).toBe('{"name":"a","left":"[Circular]","right":"[Circular]"}');
});
