import { isServerCall, payloadOf } from "../../support/converse/blocks.js";
import type { Traits } from "../families/families.js";
import { filesIn, type Item } from "../../view/blocks.js";
import type { Concessions } from "./plainer-forms.js";

/** A refused request, as a remedy sees it. */
export interface Refused {
  /** What it still holds, less the question. */
  items: Item[];
  /** The payloads of the blocks that the refusal gives the path of. */
  named: Set<unknown>;
  words: string;
}

export interface Remedy {
  givesUp: (refused: Refused) => Concessions;
  /** For whom it holds once a request has been accepted with it. `client` is for this model on this client alone. */
  lasts: "model" | "client" | "conversation" | "run";
}

/** The cause is the model, so the client's other conversations should know. */
export function modelLacks(traits: Partial<Traits>): Remedy {
  return { givesUp: () => ({ traits }), lasts: "model" };
}

export function doWithout(traits: Partial<Traits>, lasts: Remedy["lasts"] = "conversation"): Remedy {
  return { givesUp: () => ({ traits }), lasts };
}

export function leaveOut(isBlamed: (item: Item) => unknown): Remedy {
  return {
    givesUp: ({ items }) => asRefused([...items, ...filesIn(items)].filter(isBlamed)),
    lasts: "conversation",
  };
}

/** The files that the refusal names or, failing that, the older half of those that it may mean. */
export function leaveOutFiles(mayBeBlamed: (item: Item) => unknown = () => true): Remedy {
  function givesUp({ items, named }: Refused): Concessions {
    const suspects = filesIn(items).filter(mayBeBlamed);
    const blamed = suspects.filter(({ block }) => named.has(payloadOf(block)));
    const among = named.size > 0 ? blamed : suspects;
    return asRefused(among.slice(0, Math.ceil(among.length / 2)));
  }
  return { givesUp, lasts: "conversation" };
}

/** The refusal states the limit, as in "21 + 0 > 20". */
export const keepToStatedCount: Remedy = {
  givesUp: ({ words }) => ({ traits: { maxFiles: Number(/> ?(\d+)/.exec(words)?.[1] ?? 20) } }),
  lasts: "model",
};

/** Client calls are always paired, so a refusal about pairs is about Bedrock's own: cut short, or another model's. */
export function isServerBlock({ block: { toolUse, toolResult }, role }: Item): unknown {
  return toolUse ? isServerCall(toolUse) : toolResult && role === "assistant";
}

function asRefused(items: Item[]): Concessions {
  return { blocks: Object.fromEntries(items.map(({ key }) => [key, "refused"])) };
}
