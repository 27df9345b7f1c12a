import type { Outlet } from "../chat/event-stream.js";
import type { Drawn, Encoder, Finale } from "../chat/encoder.js";
import type {
  ChatCitation,
  ShownCall,
  ShownExchange,
  ShownSource,
  ShownSteering,
  ShownText,
} from "../chat/visibility.js";
import { catchUpOwn, catchUpPrevious } from "./catch-up.js";
import { ExchangeWriter } from "./exchange-writer.js";
import { messageIds } from "./messages.js";
import type { AgUiPost } from "./read-post.js";
import { snapshotsFor } from "./snapshot.js";

/** The version that these events follow, whichever the client names. */
const PROTOCOL_VERSION = "1.0";

/** Writes the events of one AG-UI run. */
export class AgUiEncoder implements Encoder {
  readonly #writer: ExchangeWriter;
  readonly #previous: ExchangeWriter | undefined;
  /** The step that can still be changed. It is -1 before the first. */
  #step = -1;
  /** Its citations. They are one value of its metadata, which is sent when the step ends. */
  #citations: ChatCitation[] = [];
  /** The ids of its steering messages. */
  #steeringIds: string[] = [];
  #hasBegun = false;

  constructor(
    private readonly post: AgUiPost,
    private readonly send: Outlet["send"],
  ) {
    const { threadId, runId, held, previous } = post;
    this.#writer = new ExchangeWriter(held, send);
    this.#previous = previous && new ExchangeWriter(previous, send);
    send({ type: "RUN_STARTED", threadId, runId, protocolVersion: PROTOCOL_VERSION });
  }

  begin(exchange: ShownExchange): Drawn {
    // This cannot wait for the end, since a page may stop the answer and edit again.
    if (this.post.isLast) this.#writer.setEdits(exchange.edits);
    const steps = catchUpOwn(this.#writer, exchange);
    this.#step = steps - 1;
    this.#steeringIds =
      exchange.steps[this.#step]?.flatMap((block) => (block.type === "steering" ? block.id : [])) ?? [];
    this.#hasBegun = true;
    return { steps, isUpToDate: true };
  }

  updatePrevious(exchange: ShownExchange): void {
    const previous = this.#previous;
    if (previous?.held.promptId === exchange.promptId) catchUpPrevious(previous, exchange);
    else if (previous) previous.isOutOfStep = true;
  }

  startStep(): void {
    this.#endStep();
    this.#step++;
    this.#steeringIds = [];
  }

  clearStep(): void {
    this.#citations = [];
    const steering = this.#steeringIds.splice(0).map((id) => this.#writer.idOf(id));
    this.#writer.discard([...steering, this.#messageId("reasoning"), this.#messageId("text")]);
  }

  addText(type: ShownText["type"], delta: string): void {
    this.#writer.addText(type, this.#messageId(type), delta);
  }

  endText(): void {
    this.#writer.endText();
  }

  startCall(call: ShownCall): void {
    this.#writer.startCall(call, this.#messageId("text"));
  }

  addInput(toolCallId: string, delta: string): void {
    this.#writer.addInput(toolCallId, delta);
  }

  updateCall(call: ShownCall): void {
    this.#writer.updateCall(call, this.#messageId("text"));
  }

  addSource({ citation }: ShownSource): void {
    this.#citations.push(citation);
    this.send({
      type: "CUSTOM",
      name: "citation",
      value: { messageId: this.#messageId("text"), ...citation },
    });
  }

  addSteering(message: ShownSteering): void {
    this.#steeringIds.push(message.id);
    this.#writer.addSteering(message);
  }

  progress({ id, name }: ShownCall, data: unknown): void {
    this.send({ type: "CUSTOM", name: "tool_progress", value: { toolCallId: id, name, data } });
  }

  async finish({ exchange, state, errorCode, loadNewest }: Finale): Promise<void> {
    const { threadId, runId } = this.post;
    this.#endStep();
    if (this.#hasBegun) this.#writer.setState(state);
    const writers = [this.#writer, this.#previous];
    const isOutOfStep = writers.some((writer) => writer?.isOutOfStep);
    const isInexact = exchange && (isOutOfStep || writers.some((writer) => writer?.isInexact));
    const snapshots = isInexact && loadNewest ? await snapshotsFor(this.post.smallChat, loadNewest) : [];
    snapshots.forEach(this.send);
    if (isOutOfStep && snapshots.length === 0) {
      this.send({ type: "CUSTOM", name: "out_of_step", value: {} });
    }
    if (errorCode) this.send({ type: "RUN_ERROR", message: errorCode, code: errorCode });
    else this.send({ type: "RUN_FINISHED", threadId, runId, outcome: outcomeOf(exchange) });
  }

  #endStep(): void {
    this.#writer.endAll();
    if (this.#citations.length > 0) this.#writer.setCitations(this.#messageId("text"), this.#citations);
    this.#citations = [];
  }

  #messageId(type: ShownText["type"]): string {
    return this.#writer.idOf(messageIds(this.post.promptId, this.#step)[type]);
  }
}

function outcomeOf(exchange: ShownExchange | undefined) {
  const lastStep = exchange?.steps.at(-1) ?? [];
  const idsIn = (state: ShownCall["state"]) =>
    lastStep.flatMap((block) => (block.type === "call" && block.state === state ? block.id : []));
  const interrupts = idsIn("needs_approval").map((id) => ({ id, reason: "tool_call", toolCallId: id }));
  if (interrupts.length > 0) return { type: "interrupt", interrupts };
  const pendingToolCallIds = idsIn("needs_result");
  return { type: "success", ...(pendingToolCallIds.length > 0 && { pendingToolCallIds }) };
}
