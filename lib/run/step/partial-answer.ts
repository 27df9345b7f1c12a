import { parseJson } from "../../support/values.js";

/** Each snapshot costs as much as the answer so far, so a longer one must grow by this share for the next. */
const GROWTH = 1 / 16;
const ALWAYS_SHOWN_CHARS = 1000;
const MAX_DEPTH = 100;

const HALF_ESCAPE = /(?:\\ud[89ab][\da-f]{2})?(?:\\(?:u[\da-f]{0,3})?)?$|[\ud800-\udbff]$/i;
/** Outside a string. Prose that merely has a brace in it soon has some other character. */
const JSON_CHARACTER = /[\s\d"{}[\]:,.+Eaeflnrstu-]/;

/** Reads a JSON answer while it is being written, past any prose around it. */
export class PartialAnswer {
  /** From the bracket that may open the answer. */
  #text = "";
  #closers: string[] = [];
  /** How much of the text is whole but for its closing brackets. */
  #wholeLength = 0;
  #string: "key" | "value" | undefined;
  #isEscaped = false;
  #expectsKey = false;
  #isAtLineStart = true;
  #shown = "";
  #shownLength = 0;

  /** A list is no answer unless the schema's root may be one. */
  constructor(private readonly mayBeList: boolean) {}

  /** The value so far, if there is a new one to show. */
  add(delta: string): unknown {
    let finished: unknown;
    for (const character of delta) {
      if (this.#closers.length === 0) this.#look(character);
      else if (this.#read(character)) finished = this.#snapshot() ?? finished;
    }
    if (this.#closers.length === 0) return finished;
    const { length } = this.#text;
    const isDue = length < ALWAYS_SHOWN_CHARS || length > this.#shownLength * (1 + GROWTH);
    return (isDue ? this.#snapshot() : undefined) ?? finished;
  }

  #look(character: string): void {
    const opens = character === "{" || (character === "[" && this.mayBeList && this.#isAtLineStart);
    this.#isAtLineStart = character === "\n" || (this.#isAtLineStart && character === " ");
    if (!opens) return;
    this.#text = "";
    this.#shownLength = 0;
    this.#read(character);
  }

  /** Says whether this character ends the value. */
  #read(character: string): boolean {
    this.#text += character;
    if (this.#string) this.#readInString(character);
    else if (character === '"') this.#string = this.#expectsKey ? "key" : "value";
    else if (character === ":") this.#expectsKey = false;
    else if (character === ",") this.#reachWhole(this.#text.length - 1);
    else if (character === "{" || character === "[") this.#open(character === "{" ? "}" : "]");
    else if (character === this.#closers.at(-1)) {
      this.#closers.pop();
      this.#reachWhole(this.#text.length);
      return this.#closers.length === 0;
    } else if (!JSON_CHARACTER.test(character)) this.#giveUp();
    return false;
  }

  #readInString(character: string): void {
    if (character === "\n") return this.#giveUp();
    if (character === '"' && !this.#isEscaped) {
      if (this.#string === "value") this.#wholeLength = this.#text.length;
      this.#string = undefined;
    }
    this.#isEscaped = character === "\\" && !this.#isEscaped;
  }

  #open(closer: string): void {
    if (this.#closers.push(closer) > MAX_DEPTH) return this.#giveUp();
    this.#reachWhole(this.#text.length);
  }

  #reachWhole(length: number): void {
    this.#wholeLength = length;
    this.#expectsKey = this.#closers.at(-1) === "}";
  }

  #giveUp(): void {
    this.#closers = [];
    this.#string = undefined;
    this.#isEscaped = false;
  }

  /** A string is shown as far as it goes, and a number only once it has ended. */
  #snapshot(): unknown {
    const start =
      this.#string === "value" ? `${this.#withoutHalfEscape()}"` : this.#text.slice(0, this.#wholeLength);
    // An opening bracket alone may yet turn out to be prose.
    if (start.length === 1) return undefined;
    const json = start + this.#closers.toReversed().join("");
    this.#shownLength = this.#text.length;
    if (json === this.#shown) return undefined;
    const value = parseJson(json);
    if (value !== undefined) this.#shown = json;
    return value;
  }

  #withoutHalfEscape(): string {
    const text = this.#text;
    // A backslash that is itself escaped is whole.
    if (text.endsWith("\\") && !this.#isEscaped) return text;
    return text.slice(0, -12) + text.slice(-12).replace(HALF_ESCAPE, "");
  }
}
