import { isSameData } from "../../support/values.js";
import type { Encoder, Place } from "./encoder.js";
import {
  isSettled,
  type ShownBlock,
  type ShownCall,
  type ShownExchange,
  type ShownSteering,
  type ShownText,
} from "./visibility.js";

/**
 * Knows what the browser has drawn of one exchange. Deltas run ahead of the store, and `match` then makes the drawing
 * what a reload would show. That one rule covers a retry, a hook's change, a pause and a repeated post.
 */
export class Reconciler {
  /** The step that can still be changed. It is -1 before the first. */
  #step = -1;
  /** Its blocks, unless an earlier response drew them. */
  #blocks: ShownBlock[] | undefined = [];
  /** The calls among them, by id. */
  readonly #calls = new Map<string, ShownCall>();
  /** Those that show progress in place of a result. */
  readonly #progressing = new Set<ShownCall>();
  /** The step that the model is writing. */
  #liveStep = 0;
  #hasBegun = false;
  readonly #inputs = new Map<string, { sentChars: number; held: string }>();

  constructor(private readonly encoder: Encoder) {}

  get hasBegun(): boolean {
    return this.#hasBegun;
  }

  match(exchange: ShownExchange): void {
    const { steps } = exchange;
    if (!this.#hasBegun) this.#begin(exchange);
    if (this.#step >= 0) this.#matchStep(steps[this.#step] ?? []);
    while (this.#step < steps.length - 1) {
      this.#startStep();
      this.#matchStep(steps[this.#step] ?? []);
    }
    this.#liveStep = exchange.replyCount;
    if (exchange.state !== "running") this.#endProgress();
  }

  addText(type: ShownText["type"], delta: string): void {
    this.#appendText(this.#live(), type, delta);
  }

  /** Without a `delta`, the browser only learns that the call is being written. */
  addInput(id: string, name: string, delta: string | undefined): void {
    const blocks = this.#live();
    if (!this.call(id)) this.#startCall(blocks, { type: "call", id, name, state: "open" });
    if (!delta) return;
    const input = this.#inputs.get(id) ?? { sentChars: 0, held: "" };
    this.#inputs.set(id, input);
    input.held += delta;
    // A client parses the whole input again for each delta, so they must grow with it.
    if (input.held.length >= input.sentChars / 10) this.#sendHeldInput(id);
  }

  discardLive(): void {
    if (this.#step < this.#liveStep || !this.#blocks) return;
    this.#matchStep(this.#blocks.filter(({ type }) => type === "steering"));
  }

  progress(call: ShownCall, data: unknown): void {
    this.#progressing.add(call);
    this.encoder.progress(call, data);
  }

  call(id: string): ShownCall | undefined {
    return this.#calls.get(id);
  }

  addResult(id: string, result: Pick<ShownCall, "state" | "output" | "outcome">): void {
    const call = this.call(id);
    if (call && !isSettled(call)) this.#updateCall({ ...call, ...result });
  }

  /** A result is drawn before it is saved, so the store's older word does not take it back. */
  #updateCall(wanted: ShownCall): void {
    const call = this.call(wanted.id);
    if (!call || (isSettled(call) && !isSettled(wanted))) return;
    const isNews = !call.input || call.state !== wanted.state || !isSameData(call.input, wanted.input);
    Object.assign(call, wanted);
    this.#sendHeldInput(call.id);
    if (isNews) this.encoder.updateCall(call);
  }

  #begin(exchange: ShownExchange): void {
    const { steps, isUpToDate } = this.encoder.begin(exchange);
    this.#hasBegun = true;
    if (steps === 0) return;
    this.#step = steps - 1;
    this.#blocks = isUpToDate ? exchange.steps[this.#step]?.map((block) => ({ ...block })) : undefined;
    for (const block of this.#blocks ?? []) if (block.type === "call") this.#calls.set(block.id, block);
  }

  /** A call whose sub-agent has paused gets no result to take the place of its progress. */
  #endProgress(): void {
    for (const call of this.#progressing) {
      if (this.call(call.id) === call && !isSettled(call)) this.encoder.updateCall(call);
    }
    this.#progressing.clear();
  }

  #sendHeldInput(id: string): void {
    const input = this.#inputs.get(id);
    if (!input?.held) return;
    this.encoder.addInput(id, input.held);
    input.sentChars += input.held.length;
    input.held = "";
  }

  #live(): ShownBlock[] {
    if (this.#step < this.#liveStep) this.#startStep();
    return this.#blocks ?? this.#clearStep();
  }

  #matchStep(stored: ShownBlock[]): void {
    const wanted = this.encoder.visible?.(stored) ?? stored;
    const drawn = this.#blocks && leadsTo(this.#blocks, wanted) ? this.#blocks : this.#clearStep();
    for (const [index, block] of wanted.entries()) {
      const had = drawn[index];
      if (block.type === "call") {
        if (!had) this.#startCall(drawn, { ...block, state: "open", input: undefined });
        this.#updateCall(block);
      } else if (block.type === "source") {
        if (!had) this.encoder.addSource(block, this.#add(drawn, block));
      } else if (block.type === "steering") {
        if (!had) this.#addSteering(drawn, block);
      } else {
        const rest = block.text.slice(had?.type === block.type ? had.text.length : 0);
        if (rest) this.#appendText(drawn, block.type, rest);
      }
    }
  }

  #startStep(): void {
    this.encoder.endText();
    this.encoder.startStep();
    this.#step++;
    this.#calls.clear();
    this.#blocks = [];
  }

  #clearStep(): ShownBlock[] {
    this.#inputs.clear();
    this.#calls.clear();
    this.encoder.clearStep();
    return (this.#blocks = []);
  }

  #appendText(blocks: ShownBlock[], type: ShownText["type"], delta: string): void {
    const last = blocks.at(-1);
    if (last?.type === type) last.text += delta;
    else this.#add(blocks, { type, text: delta });
    this.encoder.addText(type, delta, { step: this.#step, block: blocks.length - 1 });
  }

  #startCall(blocks: ShownBlock[], call: ShownCall): void {
    this.#calls.set(call.id, call);
    this.#add(blocks, call);
    this.encoder.startCall(call);
  }

  #addSteering(blocks: ShownBlock[], message: ShownSteering): void {
    this.#add(blocks, message);
    this.encoder.addSteering(message);
  }

  #add(blocks: ShownBlock[], block: ShownBlock): Place {
    this.encoder.endText();
    return { step: this.#step, block: blocks.push(block) - 1 };
  }
}

/** Whether adding to what is drawn can give what is wanted. */
function leadsTo(drawn: ShownBlock[], wanted: ShownBlock[]): boolean {
  return drawn.every((block, index) => {
    const goal = wanted[index];
    if (block.type === "call")
      return goal?.type === "call" && goal.id === block.id && goal.name === block.name;
    if (block.type === "source") return goal?.type === "source";
    if (block.type === "steering") return goal?.type === "steering" && goal.id === block.id;
    if (goal?.type !== block.type) return false;
    return index === drawn.length - 1 ? goal.text.startsWith(block.text) : goal.text === block.text;
  });
}
