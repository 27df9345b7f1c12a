// The plainer forms of a request, for a refusal that no row of the table cures. Each adds to the ones before.
import {
  askedIn,
  filesIn,
  idAfter,
  rangesOf,
  withoutFile,
  type View,
  type ViewBlock,
} from "../../view/blocks.js";
import type { Less } from "../../view/omissions.js";
import { without } from "./remedies.js";

/** `named` is the turn that the refusal names, if it names one. */
type PlainerForm = (blocks: View, named: View) => Less[];

const namedTurnAsText: PlainerForm = (blocks, named) => {
  // A call and its result change form together.
  const keyOf = ({ id, block }: ViewBlock) => (block.toolUse ?? block.toolResult)?.toolUseId ?? id;
  const keys = new Set(named.map(keyOf));
  return madePlain(blocks, (item) => keys.has(keyOf(item)));
};

const withoutReasoning: PlainerForm = (blocks) => [{ from: 0, to: idAfter(blocks), form: "no reasoning" }];

const withoutExtras: PlainerForm = () => [without({ cache: false, nativeOutput: false })];

const withOnlyNewestFile: PlainerForm = (blocks) => {
  const isAsked = askedIn(blocks);
  return filesIn(blocks)
    .slice(0, -1)
    .filter(({ item }) => !isAsked(item))
    .map(withoutFile);
};

const allAsText: PlainerForm = (blocks) => [
  ...madePlain(blocks, () => true),
  without({ closingReply: false }),
];

export const PLAINER_FORMS = [
  namedTurnAsText,
  withoutReasoning,
  withoutExtras,
  withOnlyNewestFile,
  allAsText,
];

function madePlain(blocks: View, isMeant: (item: ViewBlock) => boolean): Less[] {
  const isAsked = askedIn(blocks);
  const ranges = rangesOf(blocks, (item) => isMeant(item) && !isAsked(item) && !item.block.guardContent);
  return ranges.map((range) => ({ ...range, form: "plain" }));
}
