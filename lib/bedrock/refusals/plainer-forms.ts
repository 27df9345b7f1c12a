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
import type { ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import { isRecord, omit } from "../../support/values.js";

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

/** Their keys are the caller's data, and no settings. */
const FREE_FORM = ["requestMetadata", "promptVariables"];

/** Whether a refusal names one of the caller's own fields, and no message. No change to the history would cure that. */
export function namesSetting(words: string, request: ConverseRequest): boolean {
  // The library puts cache points into `system` and the tools.
  if (/\bmessages?\b|cache/i.test(words)) return false;
  const said = words.split(/[^\w-]+/).map(plainSpelling);
  const phrases = new Set(
    said.flatMap((word, at) => [1, 2, 3].map((count) => said.slice(at, at + count).join(""))),
  );
  const { toolConfig, ...fields } = omit(request, "messages");
  const names = namesIn({ ...fields, toolChoice: toolConfig?.toolChoice && true }, 0);
  return names.some((name) => phrases.has(plainSpelling(name)));
}

/** `topP`, `top_p` and `top-p` are one name. */
function plainSpelling(name: string): string {
  return name.replace(/[_-]/g, "").toLowerCase();
}

/** Deep in a field, a name of one word, such as `type`, could be any sentence's. */
function namesIn(fields: Record<string, unknown>, depth: number): string[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined) return [];
    const isTelling = depth < 2 ? name !== "type" : /[_A-Z-]/.test(name);
    const inner = isRecord(value) && depth < 4 && !FREE_FORM.includes(name) ? namesIn(value, depth + 1) : [];
    return isTelling ? [name, ...inner] : inner;
  });
}
