import { types } from "node:util";
import { lastChars, type Excerpt } from "../support/cut-text.js";
import { FormReader } from "./json-forms.js";
import { pathOf, type Place } from "./json-places.js";
import { JsonWalker } from "./json-walker.js";
import { refuseLiveThings } from "./live-search.js";
import { LiveThingError, type LiveKind } from "./live-things.js";
import { isSmallPlainData } from "./plain-json.js";

/** However low the limit, this many members of what is left out are searched for live things. */
const MIN_SEARCHED_MEMBERS = 50_000;
/** The JSON of a longer string is not measured, since that takes a pass over it. */
const MAX_MEASURED_CHARS = 64 * 1024 * 1024;
const MEASURED_AT_ONCE = 32_768;

/**
 * Writes JSON for the model, at a cost in proportion to `maxChars`. It throws a `LiveThingError` for a value that is
 * not all data, and whatever a getter or `toJSON` throws.
 */
export class DataWriter {
  readonly #maxChars: number;
  readonly #reader: FormReader;

  constructor(maxChars: number) {
    this.#maxChars = Math.floor(maxChars);
    this.#reader = new FormReader(this.#maxChars);
  }

  /** The whole text, or half of `maxChars` from each end of it. An error calls the value by its `path`. */
  write(value: unknown, path: string): Excerpt {
    const maxChars = this.#maxChars;
    const reader = this.#reader;
    if (isSmallPlainData(value, maxChars, reader)) return JSON.stringify(value ?? null);

    const root = { value, key: path, parent: undefined };
    const start = new JsonWalker({ from: "start", maxChars, reader, onLive: refuse }).walk(root);
    if (start.text.length <= maxChars) return start.text;
    const half = Math.ceil(maxChars / 2);
    const end = new JsonWalker({ from: "end", maxChars: half, reader, onLive: refuse }).walk(root);

    // What is kept may belong to a live thing that is left out, as a request's headers do.
    this.#search(start.unfinished);
    this.#search(end.unfinished);
    return {
      start: start.text.slice(0, half),
      end: lastChars(end.text, half),
      length: lengthAsJson(value),
    };
  }

  /** Refuses live things in a value that is not written as a whole. */
  check(value: unknown, path: string): void {
    this.#search([{ value, key: path, parent: undefined }]);
  }

  #search(places: Place[]): void {
    refuseLiveThings(places, this.#reader, Math.max(this.#maxChars, MIN_SEARCHED_MEMBERS));
  }
}

function refuse(place: Place, kind: LiveKind): never {
  throw new LiveThingError(pathOf(place), kind);
}

/** Known only for the values that need no walk. */
function lengthAsJson(value: unknown): number | undefined {
  if (types.isUint8Array(value)) return 4 * Math.ceil(value.length / 3) + 2;
  if (typeof value !== "string" || value.length > MAX_MEASURED_CHARS) return undefined;
  let length = 2;
  let from = 0;
  while (from < value.length) {
    let to = from + MEASURED_AT_ONCE;
    const splitsCharacter = (value.codePointAt(to - 1) ?? 0) > 0xffff;
    if (splitsCharacter) to++;
    length += JSON.stringify(value.slice(from, to)).length - 2;
    from = to;
  }
  return length;
}
