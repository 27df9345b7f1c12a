import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, mediaKind, payloadOf } from "../support/converse/blocks.js";
import { holdsQuestion, partsOf } from "../history/plain.js";
import { fingerprint } from "../support/json/fingerprint.js";
import { isObject } from "../support/values.js";

/** One block of a request, as something that can be given up. */
export interface Item {
  /** Finds this block again in later requests, also after earlier ones have been trimmed away. */
  key: string;
  block: ContentBlock;
  /** The index of its message. */
  message: number;
  role: Message["role"];
  /** Before the question, in it, or after it. */
  age: "old" | "question" | "new";
  /** The blocks inside a result. */
  inner: Item[];
}

/** Where the newest prompt stands in a request. */
export interface QuestionPlace {
  message: number;
  blocks: ContentBlock[];
}

const prints = new WeakMap<object, string>();

/** A file is hashed only once. */
export function printOf(block: ContentBlock): string {
  const payload = payloadOf(block);
  if (!isObject(payload)) return fingerprint(payload);
  const print = prints.get(payload) ?? fingerprint(payload);
  prints.set(payload, print);
  return print;
}

/** An unanswered prompt may share the question's message, and a hook may have added to it or made a copy of it. */
export function locate(question: ContentBlock[], messages: Message[]): QuestionPlace {
  const payloads = new Set(question.map(payloadOf));
  const isAsked = (block: ContentBlock) => !block.toolResult && payloads.has(payloadOf(block));
  const found = messages.findLastIndex(
    (message) => message.role === "user" && blocksOf(message).some(isAsked),
  );
  const message = found >= 0 ? found : messages.findLastIndex(holdsQuestion);
  const parts = partsOf(messages[message] ?? { role: "user", content: [] });
  const said = parts.flatMap(({ kind, content }) => (kind === "question" ? content : []));
  const own = said.filter(isAsked);
  return {
    message,
    blocks: own.length >= question.length && found >= 0 ? own : said.slice(-question.length),
  };
}

export function itemsOf(messages: Message[], question: QuestionPlace): Item[] {
  const seen = new Map<string, number>();
  function keyOf(block: ContentBlock): string {
    // A call and its result share a key, so that they change form together.
    const call = block.toolUse ?? block.toolResult;
    if (call) return `call:${call.toolUseId}`;
    const print = printOf(block);
    seen.set(print, (seen.get(print) ?? 0) + 1);
    return `${print}:${seen.get(print)}`;
  }

  return messages.flatMap((source, message) =>
    blocksOf(source).map((block): Item => {
      const key = keyOf(block);
      const isAsked = message === question.message && question.blocks.includes(block);
      const age = isAsked ? "question" : message > question.message ? "new" : "old";
      const place = { message, role: source.role, age } as const;
      const parts = (block.toolResult?.content ?? []) as ContentBlock[];
      return {
        ...place,
        key,
        block,
        inner: parts.map((part, at) => ({ ...place, key: `${key}/${at}`, block: part, inner: [] })),
      };
    }),
  );
}

/** Oldest first, those inside results included. */
export function filesIn(items: Item[]): Item[] {
  return items.flatMap((item) => [item, ...item.inner]).filter(({ block }) => mediaKind(block));
}

/** The key under which a result is cleared or cut, while its call stays as it is. */
export const sizeKey = ({ key }: Item) => `size:${key}`;

/** The key under which the exchange that this block opens is dropped, with all before it. */
export const exchangeKey = ({ key }: Item) => `exchange:${key}`;

/** The first block of each message that holds a question. */
export function openersIn(items: Item[]): Item[] {
  const asking = items.filter(({ role, block }) => holdsQuestion({ role, content: [block] }));
  return asking.filter(({ message }, index) => asking[index - 1]?.message !== message);
}
