import type { Drawn, Encoder, Finale, Place } from "../chat/encoder.js";
import type { Outlet } from "../chat/event-stream.js";
import type { ShownCall, ShownExchange, ShownSource, ShownSteering, ShownText } from "../chat/visibility.js";
import { answerId, blockId, toSourcePart, toSteeringPart, toToolPart, visibleIn } from "./messages.js";
import type { UseChatPost } from "./read-post.js";

const FINISH_REASONS: Record<Finale["state"], string> = {
  answered: "stop",
  cut: "length",
  blocked: "content-filter",
  paused: "tool-calls",
  running: "other",
  unfinished: "other",
};

/** Writes the chunks of the AI SDK's UI message stream. */
export class UiMessageEncoder implements Encoder {
  readonly visible = visibleIn;
  #openText: { type: ShownText["type"]; id: string } | undefined;
  #isInStep = false;
  #hasBegun = false;

  constructor(
    private readonly post: Pick<UseChatPost, "promptId" | "drawnSteps">,
    private readonly send: Outlet["send"],
  ) {}

  begin({ earlierCalls }: ShownExchange): Drawn {
    const { drawnSteps, promptId } = this.post;
    // With another id than it has, the client would show the answer twice.
    const messageId = drawnSteps === 0 ? answerId(promptId) : undefined;
    this.send({ type: "start", messageId, messageMetadata: { state: "running" } });
    this.#hasBegun = true;
    // They stand before the first step, where no step's reset reaches them.
    if (drawnSteps === 0) for (const call of earlierCalls) this.updateCall(call);
    return { steps: drawnSteps, isUpToDate: false };
  }

  startStep(): void {
    this.#endStep();
    this.send({ type: "start-step" });
    this.#isInStep = true;
  }

  clearStep(): void {
    this.#openText = undefined;
    this.send({ type: "reset-step" });
  }

  addText(type: ShownText["type"], delta: string, place: Place): void {
    if (!this.#openText) {
      this.#openText = { type, id: blockId(place) };
      this.send({ type: `${type}-start`, id: this.#openText.id });
    }
    this.send({ type: `${type}-delta`, id: this.#openText.id, delta });
  }

  endText(): void {
    if (this.#openText) this.send({ type: `${this.#openText.type}-end`, id: this.#openText.id });
    this.#openText = undefined;
  }

  startCall({ id, name }: ShownCall): void {
    this.send({ type: "tool-input-start", toolCallId: id, toolName: name, providerExecuted: true });
  }

  addInput(toolCallId: string, inputTextDelta: string): void {
    this.send({ type: "tool-input-delta", toolCallId, inputTextDelta });
  }

  updateCall(call: ShownCall): void {
    const part = toToolPart(call);
    const { toolCallId, input, providerExecuted, toolMetadata } = part;
    this.send({
      type: "tool-input-available",
      toolCallId,
      toolName: call.name,
      input,
      providerExecuted,
      toolMetadata,
    });
    if (part.state === "output-available") {
      this.send({ type: "tool-output-available", toolCallId, output: part.output });
    }
    if (part.state === "output-error") {
      this.send({ type: "tool-output-error", toolCallId, errorText: part.errorText });
    }
    if ("approval" in part) this.send({ type: "tool-approval-request", toolCallId, approvalId: toolCallId });
    if (part.state === "output-denied") {
      this.send({ type: "tool-approval-response", approvalId: toolCallId, approved: false });
      this.send({ type: "tool-output-denied", toolCallId });
    }
  }

  addSource(source: ShownSource, place: Place): void {
    this.send(toSourcePart(source, place));
  }

  addSteering(message: ShownSteering): void {
    this.send(toSteeringPart(message));
  }

  progress({ id }: ShownCall, data: unknown): void {
    this.send({ type: "tool-output-available", toolCallId: id, output: data, preliminary: true });
  }

  finish({ state, errorCode }: Finale): void {
    this.#endStep();
    if (this.#hasBegun) this.send({ type: "message-metadata", messageMetadata: { state } });
    if (errorCode) this.send({ type: "error", errorText: errorCode });
    else this.send({ type: "finish", finishReason: FINISH_REASONS[state] });
    this.send("[DONE]");
  }

  #endStep(): void {
    if (this.#isInStep) this.send({ type: "finish-step" });
    this.#isInStep = false;
  }
}
