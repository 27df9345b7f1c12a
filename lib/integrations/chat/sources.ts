import type { CitationLocation } from "@aws-sdk/client-bedrock-runtime";
import { withoutUndefined } from "../../support/values.js";

/** A citation, its event, or a search result. */
interface Sourced {
  title: string | undefined;
  source: string | undefined;
  location?: CitationLocation | undefined;
}

/** The start of a URI, an ARN or a path, with the host or bucket if it has one. */
const ADDRESS_START = /^(?:[a-z][\w+.-]*:(?:\/\/[^/]*|(?=\S))|[/\\])/i;

/** A source, or a title that is a URI, up to its closing quote or to a cut. */
const WRITTEN_SOURCE =
  /"(source(?=":")|title(?=":"[\w+.-]{1,32}:\/\/))":"(?!https?:\/\/).*?(?=(?<!\\)"|$)/gim;

/** A copy for a browser. A source that is no web address names a bucket, a path or a row, and stays on the server. */
export function withPublicSource<Cited extends Sourced>(cited: Cited): Cited {
  const { title, source, location } = cited;
  const shown = { ...cited, location: location && publicLocation(location) };
  if (!source || isWebAddress(source)) return withoutUndefined(shown);
  return withoutUndefined({ ...shown, title: title && titleWithout(source, title), source: undefined });
}

/** A result that is too long is cut to text, which may hold the start of one search result and the end of another. */
export function withoutCutSources(text: string): string {
  const mayHoldOne = text.startsWith('{"searchResult":') || (text.endsWith("}}") && !text.startsWith("{"));
  return mayHoldOne ? text.replace(WRITTEN_SOURCE, '"$1":"') : text;
}

function isWebAddress(source = ""): boolean {
  return /^https?:\/\//i.test(source);
}

/** Only the kinds that are known to hold numbers, since a new one might hold an address. */
function publicLocation(location: CitationLocation): CitationLocation | undefined {
  const { web, documentChar, documentPage, documentChunk, searchResultLocation } = location;
  if (documentChar) return { documentChar };
  if (documentPage) return { documentPage };
  if (documentChunk) return { documentChunk };
  if (searchResultLocation) return { searchResultLocation };
  return web && isWebAddress(web.url) ? { web } : undefined;
}

/** Bedrock demands a title and a knowledge base has none, so tools often repeat the source. Its file's name remains. */
function titleWithout(source: string, title: string): string | undefined {
  if (!ADDRESS_START.test(source)) return title;
  const name =
    source
      .replace(ADDRESS_START, "")
      .split(/[/\\:]/)
      .at(-1) ?? "";
  return title.split(source).join(name) || undefined;
}
