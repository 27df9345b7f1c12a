// Seeded. One exchange of a chat has a trait that the endpoint refuses, in words that the library has never seen.
import { createToolbox, memoryStore, runConversation, toolContent } from "converse-tools";
import fc from "fast-check";
import {
  call,
  CLAUDE,
  document,
  image,
  NEWEST_CLAUDE,
  streamed,
  thought,
  tool,
} from "../../support/helpers.js";
import { anotherClient, partsOf, startChat, textOf } from "./chat.js";

const seed = Number(process.env.SEED ?? 20261231);
const numRuns = Number(process.env.REFUSAL_RUNS ?? 15);

const count = (blocks, kind) => blocks.filter((block) => block[kind]).length;
const holds = (kind) => (blocks) => count(blocks, kind) > 0;

/** What each trait adds to the prompt, the reply, the call or the result, and how to see it in a message's blocks. */
const TRAITS = {
  signedReasoning: { reply: [thought("Hm.", "signed")], isIn: holds("reasoningContent") },
  redactedReasoning: {
    reply: [{ reasoningContent: { redactedContent: Uint8Array.of(1) } }],
    isIn: holds("reasoningContent"),
  },
  textBesideCall: {
    reply: [{ text: "Looking." }],
    isIn: (blocks) => count(blocks, "text") > 0 && count(blocks, "toolUse") > 0,
  },
  parallelCalls: { reply: [call("twin", "look")], isIn: (blocks) => count(blocks, "toolUse") > 1 },
  nullInInput: {
    input: { note: null },
    isIn: (blocks) => blocks.some(({ toolUse }) => toolUse?.input.note === null),
  },
  errorResult: {
    input: { fails: true },
    isIn: (blocks) => blocks.some(({ toolResult }) => toolResult?.status === "error"),
  },
  jsonResult: { result: [{ json: { a: 1 } }], isIn: holds("json") },
  imageInResult: { result: [image()], isIn: holds("image") },
  documentInResult: { result: [document("Report")], isIn: holds("document") },
  imageInPrompt: { prompt: [image()], isIn: holds("image") },
  twoImages: { prompt: [image(3), image(4)], isIn: (blocks) => count(blocks, "image") > 1 },
  documentInPrompt: { prompt: [document("Letter")], isIn: holds("document") },
};

// Some of these are in known refusals, but here they mean nothing.
const word = fc.constantFrom(
  ..."quince invalid block image document field model turn tool not sour".split(" "),
);
const chats = fc.record({
  trait: fc.constantFrom(...Object.keys(TRAITS)),
  words: fc.array(word, { minLength: 2, maxLength: 6 }).map((words) => words.join(" ")),
  namesMessage: fc.boolean(),
  /** Whether the trait is refused within its own turn, or only from the next question on. */
  isRefusedAtOnce: fc.boolean(),
  traitTurn: fc.nat(1),
  run: fc.constantFrom(runConversation, streamed),
  modelId: fc.constantFrom(CLAUDE, NEWEST_CLAUDE),
  cache: fc.boolean(),
  isStored: fc.boolean(),
});

async function checkChat({
  trait: name,
  words,
  namesMessage,
  isRefusedAtOnce,
  traitTurn,
  run,
  isStored,
  ...rest
}) {
  const trait = TRAITS[name];
  function refuse({ messages }) {
    const question = messages.findLastIndex(({ content }) => content[0].text?.startsWith("Question"));
    const index = messages.findIndex(
      (message, at) =>
        (isRefusedAtOnce ? at !== question : at < question) && trait.isIn(partsOf({ messages: [message] })),
    );
    return index >= 0 && (namesMessage ? `messages.${index}: ${words}` : words);
  }
  const stored = isStored && { store: memoryStore(), conversationId: "chat" };
  const { ask, bedrock } = await startChat(run, refuse, { ...rest, ...stored });

  const receipts = [];
  for (let turn = 0; turn <= traitTurn + 2; turn++) {
    const { prompt = [], reply = [], input = {}, result = [] } = turn === traitTurn ? trait : {};
    const receipt = `Receipt ${turn}`;
    receipts.push(receipt);
    const look = tool("look", ({ fails }) => {
      if (fails) throw new Error(receipt);
      return toolContent([{ text: receipt }, ...result]);
    });
    const { ending, last, codes } = await ask(
      [{ text: `Question ${turn}` }, ...prompt],
      [[...reply, call(`call${turn}`, "look", input)]],
      { toolbox: createToolbox([look]), ...(isStored && { client: anotherClient(bedrock) }) },
    );
    expect(ending).toBe("done");
    expect(textOf(last).match(/Receipt \d/g)).toEqual(expect.arrayContaining(receipts));
    if (turn > traitTurn) expect(codes).not.toEqual([]);
  }

  const verdicts = bedrock.requests.map(({ refusal }) => (refusal ? "x" : ".")).join("");
  expect(verdicts).toMatch(/^\.+x{1,8}\.+$/);
  await bedrock.close();
}

test("every chat goes on, the model reads what the tools said, and no cause is refused twice", async () => {
  await fc.assert(fc.asyncProperty(chats, checkChat), { seed, numRuns });
});
