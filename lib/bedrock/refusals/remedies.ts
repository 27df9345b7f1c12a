import { fileSourceOf, isServerCall, type AnyBlock } from "../../support/converse/blocks.js";
import {
  filesIn,
  idAfter,
  withoutFile,
  type View,
  type ViewBlock,
  type ViewFile,
} from "../../view/blocks.js";
import { GUESS_MS, type Less } from "../../view/omissions.js";
import type { Traits } from "../families/families.js";

/** A refused request, as a remedy sees it. */
export interface Refused {
  /** What it still holds, less the question. */
  blocks: View;
  /** The blocks that the refusal gives the path of, as they were sent. */
  named: AnyBlock[];
  words: string;
}

export interface Remedy {
  givesUp: (refused: Refused) => Less[];
  /** For whom it holds once a request has been accepted with it. `client` is for this model on this client alone. */
  lasts: "model" | "client" | "conversation" | "run";
}

export function without(traits: Partial<Traits>): Less {
  return { from: 0, form: "features", traits };
}

export function doWithout(traits: Partial<Traits>, lasts: Remedy["lasts"] = "conversation"): Remedy {
  return { givesUp: () => [without(traits)], lasts };
}

/** The cause is the model, so the client's other conversations should know. */
export function modelLacks(traits: Partial<Traits>): Remedy {
  return doWithout(traits, "model");
}

export function leaveOut(isBlamed: (item: ViewBlock) => unknown): Remedy {
  return {
    givesUp: ({ blocks }) => blocks.filter(isBlamed).map(({ id }) => ({ from: id, form: "plain" })),
    lasts: "conversation",
  };
}

export const leaveOutReasoning: Remedy = {
  givesUp: ({ blocks }) => [{ from: 0, to: idAfter(blocks), form: "no reasoning" }],
  lasts: "conversation",
};

/** The older half of the files that the refusal names or, failing that, may mean. With more than one, that is a guess. */
export function leaveOutFiles(mayBeBlamed: (file: AnyBlock) => unknown = () => true): Remedy {
  function givesUp({ blocks, named }: Refused): Less[] {
    const sources = new Set(named.map(fileSourceOf));
    const isSuspect = ({ block }: ViewFile) =>
      mayBeBlamed(block) && (named.length === 0 || sources.has(fileSourceOf(block)));
    const suspects = filesIn(blocks).filter(isSuspect);
    const until = suspects.length > 1 ? Date.now() + GUESS_MS : undefined;
    return suspects.slice(0, Math.ceil(suspects.length / 2)).map((file) => ({ ...withoutFile(file), until }));
  }
  return { givesUp, lasts: "conversation" };
}

export const leaveOutS3Files: Remedy = {
  givesUp: ({ blocks }) =>
    filesIn(blocks)
      .filter(({ block }) => "s3Location" in (fileSourceOf(block) ?? {}))
      .map(withoutFile),
  lasts: "conversation",
};

/** The refusal states the limit, as in "21 + 0 > 20". */
export const keepToStatedCount: Remedy = {
  givesUp: ({ words }) => [without({ maxFiles: Number(/> ?(\d+)/.exec(words)?.[1] ?? 20) })],
  lasts: "model",
};

/** Client calls are always paired, so a refusal about pairs is about Bedrock's own: cut short, or another model's. */
export function isServerBlock({ block: { toolUse, toolResult }, part }: ViewBlock): unknown {
  return toolUse ? isServerCall(toolUse) : toolResult && part.kind === "reply";
}

export interface Row {
  /** As Bedrock words it. A test shows that each reaches this row. */
  examples: string[];
  wording: RegExp;
  /** The first that changes the request is tried. */
  remedies?: Remedy[];
  /** For the error, if nothing cures it. */
  advice?: string;
}

export function unsupported(what: string): RegExp {
  return new RegExp(`(doesn.t|does not) support (the )?${what}`, "i");
}
