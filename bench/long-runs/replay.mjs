import assert from "node:assert/strict";
import { blocksOf, textOf } from "../simulation/text.mjs";
import { BYTES_PER_TOKEN, SUMMARY_TOKENS } from "./settings.mjs";
import { filler } from "./trace.mjs";

/** A model that gives a trace's replies in order, and a summary whenever it is asked for one. */
export class Replay {
  /** The time on the trace's clock. */
  atS = 0;
  /** The request of each step so far. */
  played = [];
  summaries = new Set();
  #system;
  #steps;

  constructor({ system, chats }) {
    this.#system = system;
    this.#steps = chats.flat().flatMap(({ prompt, steps }) => steps.map((step) => ({ ...step, prompt })));
  }

  get isOver() {
    return this.played.length === this.#steps.length;
  }

  reply(request) {
    const step = this.#steps[this.played.length];
    this.atS = step?.atS ?? this.atS;
    if (this.#asksForSummary(request)) {
      this.summaries.add(request);
      return filler(`Summary ${this.summaries.size}:`, SUMMARY_TOKENS * BYTES_PER_TOKEN);
    }
    assert.ok(step, "There are more requests than steps.");
    this.#checkNewest(request, step);
    this.played.push(request);
    return [...(step.text ? [{ text: step.text }] : []), ...step.calls.map((toolUse) => ({ toolUse }))];
  }

  /** Ours ends with an instruction. The peers' have another system prompt, or none. */
  #asksForSummary(request) {
    const lastText = blocksOf(request).findLast(({ text }) => text)?.text;
    const hasSystem = request.system?.some(({ text }) => text?.includes(this.#system));
    return !hasSystem || Boolean(lastText?.startsWith("[Write a summary"));
  }

  /** Whatever else was dropped, a model must see the new question, or the results of its last calls. */
  #checkNewest({ messages }, { prompt }) {
    const calls = this.#steps[this.played.length - 1]?.calls ?? [];
    const newest = messages.at(-1).content.map(textOf).join("\n");
    const marks = calls.length > 0 ? calls.map(({ input }) => `R${Number.parseInt(input.text)}:`) : [prompt];
    for (const mark of marks)
      assert.ok(newest.includes(mark), `Step ${this.played.length + 1} lacks "${mark.slice(0, 20)}".`);
  }
}
