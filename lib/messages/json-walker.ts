import { lastChars, ROOM_FOR_NOTICE } from "../support/cut-text.js";
import { maskAndCut } from "../support/secrets.js";
import { toBase64 } from "../support/values.js";
import type { Container, Form, FormReader } from "./json-forms.js";
import { jsonKeyOf, memberAt, type Place, type Visit } from "./json-places.js";
import type { LiveKind } from "./live-things.js";

export interface WalkOptions {
  /** The end of the text at which writing begins. */
  from: "start" | "end";
  maxChars: number;
  reader: FormReader;
  /** Gives the text that stands for a live thing, or throws. */
  onLive: (place: Place, kind: LiveKind) => string;
}

interface OpenVisit extends Visit {
  hasWrittenMember: boolean;
}

/**
 * Writes JSON from either end, and stops once it is past `maxChars`. Only that many characters of such a text are
 * true. It keeps a stack of its own, so that no depth can overflow the engine's.
 */
export class JsonWalker {
  text = "";
  readonly #options: WalkOptions;
  readonly #isForward: boolean;
  readonly #stack: OpenVisit[] = [];
  readonly #ancestors = new Set<unknown>();

  constructor(options: WalkOptions) {
    this.#options = options;
    this.#isForward = options.from === "start";
  }

  /** The containers that the text shows only in part, outermost first. */
  get unfinished(): Place[] {
    return this.#stack.map(({ place }) => place);
  }

  walk(root: Place): this {
    const { reader, maxChars } = this.#options;
    reader.startWalk();
    this.#writeValue(root, reader.formOf(root.value, jsonKeyOf(root)));
    while (this.text.length <= maxChars) {
      const visit = this.#stack.at(-1);
      if (!visit) break;
      if (visit.membersRead < visit.container.size) this.#writeNextMember(visit);
      else this.#leave(visit);
    }
    return this;
  }

  #writeNextMember(visit: OpenVisit): void {
    const { size, keys } = visit.container;
    const count = visit.membersRead++;
    const member = memberAt(visit, this.#isForward ? count : size - 1 - count);
    const form = this.#options.reader.formOf(member.value, member.key);
    if (keys && form.type === "absent") return;
    if (visit.hasWrittenMember) this.#write(",");
    visit.hasWrittenMember = true;
    if (this.#isForward) this.#writeKey(member);
    this.#writeValue(member, form);
  }

  #writeValue(place: Place, form: Form): void {
    if (form.type !== "container") this.#writeLeaf(place, this.#leafText(place, form));
    else if (this.#isAncestor(place, form)) this.#writeLeaf(place, '"[Circular]"');
    else this.#enter(place, form);
  }

  #writeLeaf(place: Place, json: string): void {
    this.#write(json);
    if (!this.#isForward) this.#writeKey(place);
  }

  #writeKey({ key, parent }: Place): void {
    if (parent && typeof key === "string") this.#write(`${this.#quote(key)}:`);
  }

  #isAncestor({ value }: Place, { members }: Container): boolean {
    return this.#ancestors.has(value) || this.#ancestors.has(members);
  }

  #enter(place: Place, container: Container): void {
    const { opening, closing } = bracketsOf(container);
    this.#write(this.#isForward ? opening : closing);
    this.#stack.push({ place, container, membersRead: 0, hasWrittenMember: false });
    this.#ancestors.add(place.value).add(container.members);
  }

  #leave({ place, container }: Visit): void {
    const { opening, closing } = bracketsOf(container);
    this.#writeLeaf(place, this.#isForward ? closing : opening);
    this.#stack.pop();
    this.#ancestors.delete(place.value);
    this.#ancestors.delete(container.members);
  }

  #leafText(place: Place, form: Exclude<Form, Container>): string {
    switch (form.type) {
      case "literal":
        return form.json;
      case "string":
        return this.#quote(form.text);
      case "bytes":
        return `"${this.#base64(form.bytes)}"`;
      case "error":
        return this.#errorText(form.error);
      case "live":
        return this.#quote(this.#options.onLive(place, form.kind));
      case "absent":
        return "null";
    }
  }

  #errorText({ name, message }: Error): string {
    // Twice the room, so that the notice of this cut falls in the part that is left out.
    const masked = maskAndCut(String(message), 2 * this.#options.maxChars + ROOM_FOR_NOTICE);
    return `{"name":${this.#quote(String(name))},"message":${this.#quote(masked)}}`;
  }

  #quote(text: string): string {
    const reach = this.#reach();
    if (text.length <= reach) return JSON.stringify(text);
    return JSON.stringify(this.#isForward ? text.slice(0, reach) : lastChars(text, reach));
  }

  #base64(bytes: Uint8Array): string {
    const reach = this.#reach();
    if (bytes.length <= reach) return toBase64(bytes);
    if (this.#isForward) return toBase64(bytes.subarray(0, reach));
    // Base64 encodes three bytes at a time, counted from the first.
    const skipped = bytes.length - reach;
    return toBase64(bytes.subarray(skipped - (skipped % 3)));
  }

  /** So much of a long value fills the text, with enough to spare that the broken edge lies past the limit. */
  #reach(): number {
    return Math.max(Math.ceil(this.#options.maxChars) - this.text.length, 0) + 4;
  }

  #write(piece: string): void {
    this.text = this.#isForward ? this.text + piece : piece + this.text;
  }
}

function bracketsOf({ keys }: Container): { opening: string; closing: string } {
  return keys ? { opening: "{", closing: "}" } : { opening: "[", closing: "]" };
}
