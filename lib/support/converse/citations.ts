import type { CitationLocation, ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { textOf } from "./blocks.js";

/** A source that an answer names. */
export interface Citation {
  /** The passage of the answer that rests on it. Nova marks none, so there it is empty. */
  text: string;
  title: string | undefined;
  /** As the search result gave it, or the address of a web page. */
  source: string | undefined;
  location: CitationLocation | undefined;
}

export function citationsIn(blocks: readonly ContentBlock[]): Citation[] {
  return blocks.flatMap((block) =>
    (block.citationsContent?.citations ?? []).map(({ title, source, location }) => ({
      text: textOf([block]),
      title,
      source: source ?? location?.web?.url,
      location,
    })),
  );
}
