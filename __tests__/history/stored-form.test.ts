import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseMessages, stringifyMessages } from "converse-tools";
import { assistant, call, image, user } from "../support/helpers.js";

const history = [
  user("Héllo \ud83d\ude00", image()),
  assistant(
    { reasoningContent: { redactedContent: Uint8Array.of(0, 255) } },
    call("a", "t", { $bytes: "AAAA", $$x: { $bigint: "1" } }),
    { $unknown: ["new", {}] },
  ),
  user({ toolResult: { toolUseId: "a", content: [{ json: { id: 9007199254740993n } }] } }),
];

test("a history comes back whole, and data that looks like a tag stays data", () => {
  expect(parseMessages(stringifyMessages(history))).toEqual(history);
  const hostile = [assistant(call("a", "t", JSON.parse('{"__proto__":{"x":1}}')))];
  expect(JSON.stringify(parseMessages(stringifyMessages(hostile)))).toBe(JSON.stringify(hostile));
});

test("format version 1 opens", () => {
  expect(parseMessages(readFileSync(join(__dirname, "../fixtures/messages-v1.json"), "utf8"))).toEqual(
    history,
  );
});

test.each([
  ['{"version":2,"messages":[]}', /version 2.*Upgrade/],
  ["[]", /no format version/],
  ['{"version":1,"mess', /cut short/],
])("%s is a clear error", (text, message) => {
  expect(() => parseMessages(text)).toThrow(message);
});
