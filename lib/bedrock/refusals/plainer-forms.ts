// The plainer forms of a request, for a refusal that no row of the table cures. Each adds to the ones before.
import type { Treatments } from "../../view/omissions.js";
import type { Traits } from "../families/families.js";
import { filesIn, type Item } from "../../view/blocks.js";

/** What a request gives up. */
export interface Concessions {
  traits?: Partial<Traits> | undefined;
  blocks?: Treatments | undefined;
}

/** `named` is the index of the message that the refusal names, if it names one. */
export type Form = (items: Item[], named: number | undefined) => Concessions;

const namedMessageAsText: Form = (items, named) => {
  const keys = new Set(items.filter(({ message }) => message === named).map(({ key }) => key));
  return { blocks: madePlain(items.filter(({ key }) => keys.has(key))) };
};

const withoutReasoning: Form = (items) => ({
  blocks: madePlain(items.filter(({ block }) => block.reasoningContent)),
});

export const withoutExtras: Form = () => ({ traits: { cache: false, nativeOutput: false } });

const withOnlyNewestFile: Form = (items) => ({ blocks: madePlain(filesIn(items).slice(0, -1)) });

const allAsText: Form = (items) => ({ blocks: madePlain(items), traits: { closingReply: false } });

export const FORMS = [namedMessageAsText, withoutReasoning, withoutExtras, withOnlyNewestFile, allAsText];

function madePlain(items: Item[]): Treatments {
  const givable = items.filter(({ age, block }) => age !== "question" && !block.guardContent);
  return Object.fromEntries([...givable, ...filesIn(givable)].map(({ key }) => [key, "plain"]));
}
