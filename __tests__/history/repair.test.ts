import { repairMessages } from "converse-tools";
import {
  assistant,
  call,
  document,
  expectSendable,
  image,
  result,
  thought,
  user,
} from "../support/helpers.js";

const closed = (id) => result(id, expect.stringMatching(/^Error: .*outcome is unknown/), "error");
const [A, B, rA, rB] = [call("a", "t"), call("b", "t"), result("a", "one"), result("b", "two")];
const asked = (...turn) => [user("Hi."), assistant(...turn)];

test.each([
  [
    "a sound history is unchanged",
    [...asked(thought("Hm.", "sig"), A), user(rA, "And?", image())],
    [...asked(thought("Hm.", "sig"), A), user(rA, "And?", image())],
  ],
  ["blank text is dropped", [...asked("", "\n\n", A), user(rA)], [...asked(A), user(rA)]],
  ["an empty message is dropped", [...asked(), user("Hello?")], [user("Hi.", "Hello?")]],
  [
    "results in two messages become one",
    [...asked(A, B), user(rB), user("And?", rA)],
    [...asked(A, B), user(rA, rB, "And?")],
  ],
  [
    "an open call is closed ahead of the text",
    [...asked(A), user("Stop.")],
    [...asked(A), user(closed("a"), "Stop.")],
  ],
  ["a call at the very end is closed", asked(A), [...asked(A), user(closed("a"))]],
  ["a result with no call is kept as text", [user(rA)], [user("[Result of tool call a]", "one")]],
  [
    "a second result is kept as text",
    [...asked(A), user(rA, result("a", "again"))],
    [...asked(A), user(rA, "[Result of tool call a]", "again")],
  ],
  [
    "calls with one id get their results in order",
    [...asked(A, A), user(rA, result("a", "two"))],
    [...asked(A, call("a_2", "t")), user(rA, result("a_2", "two"))],
  ],
  [
    "a JSON result that is no object becomes text",
    [...asked(A), user({ toolResult: { ...rA.toolResult, content: [{ json: [1, 2] }] } })],
    [...asked(A), user(result("a", "[1,2]"))],
  ],
  [
    "an empty error gets a block",
    [...asked(A), user({ toolResult: { toolUseId: "a", status: "error" } })],
    [...asked(A), user(result("a", expect.stringMatching(/^Error/), "error"))],
  ],
  [
    "strings and typed text blocks are text",
    [
      { role: "user", content: "Hi." },
      { role: "assistant", content: [{ type: "text", text: "Yes." }] },
    ],
    asked("Yes."),
  ],
  [
    "a history opens with the user",
    [assistant("Welcome.")],
    [user(expect.anything()), assistant("Welcome.")],
  ],
  [
    "a document gets text, and a name of its own",
    [user(document("a_b.pdf"), document("a_b.pdf"))],
    [
      user(
        document("a b pdf"),
        document("a b pdf (2)"),
        expect.objectContaining({ text: expect.any(String) }),
      ),
    ],
  ],
  [
    "the assistant's image moves to the user",
    [...asked(image()), user("Nice.")],
    [...asked(expect.anything()), user("Nice.", image())],
  ],
])("%s", async (_, damaged, expected) => {
  const repaired = repairMessages(damaged);
  expect(repaired).toEqual(expected);
  await expectSendable(repaired);
});

test.each([[Uint8Array.of(7, 7, 7)], [Buffer.from([7, 7, 7])], ["BwcH"]])(
  "bytes that went through plain JSON as %p are restored",
  (bytes) => {
    const history = (bytes) => {
      const picture = { image: { format: "png", source: { bytes } } };
      return [
        user("See.", picture),
        assistant({ reasoningContent: { redactedContent: bytes } }, call("a", "t", { bytes: { 0: 1 } })),
        user({ toolResult: { toolUseId: "a", content: [picture] } }),
      ];
    };
    expect(repairMessages(JSON.parse(JSON.stringify(history(bytes))))).toEqual(
      history(Uint8Array.of(7, 7, 7)),
    );
  },
);

test("another API's blocks are refused by index and cause", () => {
  expect(() => repairMessages([user("Hi."), user({ type: "tool_result", tool_use_id: "a" })])).toThrow(
    /messages\[1\]\.content\[0\].*tool_result/,
  );
});

test("a system message does not come between a call and its result", () => {
  const system = { role: "system", content: [{ text: "Be brief." }] };
  expect(repairMessages([...asked(A), system, user(rA)])).toEqual([...asked(A), user(rA), system]);
});
