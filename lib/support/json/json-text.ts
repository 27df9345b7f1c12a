import { lastChars, type Excerpt } from "../cut-text.js";
import { isObject, toBase64 } from "../values.js";
import { Container, isPlainJson, leafForm, objectForm, type Form } from "./json-forms.js";
import { notData } from "./live-things.js";

/** Deeper nesting would overflow the stack. */
const MAX_DEPTH = 500;
/** What a cut leaves out is searched for live things: as many members as the limit has characters, and at least these. */
const MIN_SEARCHED = 2000;
/** So that a long list cannot hide what stands beside it. */
const MAX_SEARCHED_IN_ONE = 256;
/** The JSON of a longer string is not measured, since that takes a copy of it. */
const MAX_MEASURED_CHARS = 2 ** 24;

/** The whole JSON text of a value. A live thing is only named. It throws what a getter or `toJSON` throws. */
export function toJsonText(value: unknown): string {
  if (isPlainJson(value, MAX_DEPTH)) return JSON.stringify(value);
  return new JsonWriter(Infinity, (kind) => `[${kind}]`).write(value, "") as string;
}

/**
 * JSON text for the model: all of it, or half of `maxChars` from each end, at a cost in proportion to `maxChars`.
 * It also throws for a value that holds a live thing, which it calls by its `path`.
 */
export function dataText(value: unknown, path: string, maxChars: number): Excerpt {
  const refuse = (kind: string, at: string) => {
    throw notData(at, kind);
  };
  return new JsonWriter(Math.floor(maxChars), refuse).write(value, path);
}

class JsonWriter {
  /** Each object is read once: listing keys can be slow, and an iterator gives its items only once. */
  readonly #forms = new Map<unknown, Form>();
  /** The containers that the text shows only in part. */
  readonly #unfinished: [value: unknown, path: string][] = [];

  constructor(
    private readonly maxChars: number,
    private readonly onLive: (kind: string, path: string) => string,
  ) {}

  write(value: unknown, path: string): Excerpt {
    const start = this.#textFrom("start", value, path);
    if (start.length <= this.maxChars) return start;
    const end = this.#textFrom("end", value, path);
    this.#searchTheRest();

    const half = Math.ceil(this.maxChars / 2);
    const isMeasured = typeof value === "string" && value.length <= MAX_MEASURED_CHARS;
    const length = isMeasured ? JSON.stringify(value).length : undefined;
    return { start: start.slice(0, half), end: lastChars(end, half), length };
  }

  /** Writes from one end until the text is past the limit. Only `maxChars` characters of such a text are true. */
  #textFrom(side: "start" | "end", root: unknown, rootPath: string): string {
    const isForward = side === "start";
    const enclosing = new Set<unknown>();
    let text = "";
    const add = (piece: string) => (text = isForward ? text + piece : piece + text);

    const addLeaf = (form: Exclude<Form, Container>) => {
      // Enough of a long value to fill the text, so that its broken edge lies past the limit.
      const reach = Math.max(this.maxChars - text.length, 0) + 4;
      if (isObject(form)) add(`"${toBase64(edgeOfBytes(form, reach, isForward))}"`);
      else if (typeof form !== "string") add(String(form ?? null));
      else add(JSON.stringify(isForward ? form.slice(0, reach) : lastChars(form, reach)));
    };

    const addValue = (form: Form, path: string): void => {
      if (!(form instanceof Container)) return addLeaf(form);
      if (enclosing.has(form.members)) return addLeaf("[Circular]");
      if (enclosing.size === MAX_DEPTH) return addLeaf("[Too deep]");
      const opening = form.keys ? "{" : "[";
      const closing = form.keys ? "}" : "]";
      enclosing.add(form.members);
      add(isForward ? opening : closing);
      addMembers(form, path);
      if (text.length > this.maxChars) this.#unfinished.unshift([form.members, path]);
      add(isForward ? closing : opening);
      enclosing.delete(form.members);
    };

    const addMembers = (container: Container, path: string): void => {
      let separator = "";
      for (let count = 0; count < container.size && text.length <= this.maxChars; count++) {
        const { key, member } = container.at(isForward ? count : container.size - 1 - count);
        const memberPath = pathTo(key, path);
        const form = this.#formOf(member, memberPath);
        if (container.keys && form === undefined) continue;
        const label = container.keys ? `${JSON.stringify(key)}:` : "";
        add(isForward ? separator + label : separator);
        addValue(form, memberPath);
        if (!isForward) add(label);
        separator = ",";
      }
    };

    addValue(this.#formOf(root, rootPath), rootPath);
    return text;
  }

  /** What is kept may belong to a live thing that is left out, as a request's headers do. The nearest come first. */
  #searchTheRest(): void {
    const queue = this.#unfinished;
    const maxMembers = Math.max(this.maxChars, MIN_SEARCHED);
    for (const [value, path] of queue) {
      const form = this.#formOf(value, path);
      if (!(form instanceof Container) || queue.length > maxMembers) continue;
      for (let index = 0; index < Math.min(form.size, MAX_SEARCHED_IN_ONE); index++) {
        const { key, member } = form.at(index);
        if (!this.#forms.has(member)) queue.push([member, pathTo(key, path)]);
      }
    }
  }

  #formOf(value: unknown, path: string): Form {
    if (!isObject(value)) return leafForm(value);
    if (this.#forms.has(value)) return this.#forms.get(value);
    const form = objectForm(value, { maxItems: this.maxChars, onLive: (kind) => this.onLive(kind, path) });
    this.#forms.set(value, form);
    return form;
  }
}

function pathTo(key: string | number, path: string): string {
  return typeof key === "number" ? `${path}[${key}]` : `${path}.${key}`;
}

function edgeOfBytes(bytes: Uint8Array, count: number, isStart: boolean): Uint8Array {
  if (isStart) return bytes.subarray(0, count);
  // Base64 encodes three bytes at a time, counted from the first.
  const skipped = Math.max(bytes.length - count, 0);
  return bytes.subarray(skipped - (skipped % 3));
}
