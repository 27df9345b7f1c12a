import {
  isSettled,
  type ShownBlock,
  type ShownCall,
  type ShownExchange,
  type ShownSource,
  type ShownText,
} from "./visibility.js";

/** Where a block stands in an exchange. Ids on the wire are made from this, so a reload gives the same ones. */
export interface Place {
  step: number;
  block: number;
}

/** How a post ended. */
export interface Finale {
  /** Absent if the store does not have it, as with a refused question. */
  exchange: ShownExchange | undefined;
  state: ShownExchange["state"];
  errorCode: string | undefined;
  loadNewest: LoadNewest;
}

/** Reads so many of the newest exchanges from the store. */
export type LoadNewest = (count: number) => Promise<ShownExchange[]>;

/** What a browser has of an exchange from earlier responses. */
export interface Drawn {
  steps: number;
  /** If not, the last of them is cleared and drawn again. */
  isUpToDate: boolean;
}

/** One protocol's wire form. It only ever adds to the newest step, or clears that step. */
export interface Encoder {
  /** Called before any step is drawn. It draws the exchange's earlier calls. */
  begin(exchange: ShownExchange): Drawn;
  /** Shows what came of the exchange before a new question. Absent if a response can change only its own. */
  updatePrevious?(exchange: ShownExchange): void;
  /** The blocks of a step that this protocol draws. Default: all. */
  visible?(step: ShownBlock[]): ShownBlock[];
  startStep(): void;
  clearStep(): void;
  addText(type: ShownText["type"], delta: string, place: Place): void;
  endText(): void;
  startCall(call: ShownCall): void;
  addInput(id: string, delta: string): void;
  /** Its input is whole, or its state has changed. */
  updateCall(call: ShownCall): void;
  addSource(source: ShownSource, place: Place): void;
  progress(call: ShownCall, data: unknown): void;
  finish(finale: Finale): void | Promise<void>;
}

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
    this.#liveStep = steps.length;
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
    if (this.#step >= this.#liveStep && this.#blocks?.length) this.#clearStep();
  }

  call(id: string): ShownCall | undefined {
    return this.#calls.get(id);
  }

  /** A result is drawn before it is saved, so the store's older word does not take it back. */
  updateCall(id: string, fields: Partial<ShownCall>): void {
    const call = this.call(id);
    if (!call || isSettled(call)) return;
    const isNews = !call.input || call.state !== fields.state;
    Object.assign(call, fields);
    this.#sendHeldInput(id);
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
        this.updateCall(block.id, block);
      } else if (block.type === "source") {
        if (!had) this.encoder.addSource(block, this.#add(drawn, block));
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
    if (goal?.type !== block.type) return false;
    return index === drawn.length - 1 ? goal.text.startsWith(block.text) : goal.text === block.text;
  });
}
