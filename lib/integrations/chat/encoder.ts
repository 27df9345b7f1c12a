import { ConversationError } from "../../support/errors/conversation-error.js";
import type {
  ShownBlock,
  ShownCall,
  ShownExchange,
  ShownSource,
  ShownSteering,
  ShownText,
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
  /** Only for a post. */
  loadNewest?: LoadNewest;
}

/** Reads so many of the newest exchanges from the store. */
export type LoadNewest = (count: number) => Promise<ShownExchange[]>;

/** All that a browser is told of a failure. */
export function errorCodeOf(error: unknown): string {
  return error instanceof ConversationError ? error.code : "internal";
}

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
  addSteering(message: ShownSteering): void;
  progress(call: ShownCall, data: unknown): void;
  finish(finale: Finale): void | Promise<void>;
}
