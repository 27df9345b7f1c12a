import type { Outlet } from "../chat/event-stream.js";
import { jsonOf } from "../chat/json.js";
import {
  isSettled,
  type ChatCitation,
  type ShownCall,
  type ShownExchange,
  type ShownSteering,
  type ShownText,
} from "../chat/visibility.js";
import type { HeldExchange, HeldMessage } from "./held-exchange.js";
import { toContent, toToolCall, toToolMessage } from "./messages.js";

/** The client fails on an event of more than 10 MiB. This leaves room for the event's other fields. */
const MAX_CONTENT_CHARS = 10 * 2 ** 20 - 10_000;

/**
 * Changes a page's messages of one exchange, and keeps track of them. It uses no `MESSAGES_SNAPSHOT`, which removes
 * every message that it does not repeat, while a post need not say which messages its page has.
 */
export class ExchangeWriter {
  /** The page lacks something that only a reload can give it. */
  isOutOfStep = false;
  /** What the page has differs from a reload in a way that does no harm. */
  isInexact = false;
  #openText: { type: ShownText["type"]; messageId: string } | undefined;
  /** The calls whose input has not ended. */
  readonly #openCalls = new Set<string>();
  /** The place of the last call whose result the page has. */
  #lastAnswered = -1;

  constructor(
    readonly held: HeldExchange,
    private readonly send: Outlet["send"],
  ) {
    for (const [id, { place }] of held.calls) if (held.results.has(id)) this.#lastAnswered = place;
  }

  /** The page's id for the message that a reload gives this id. */
  idOf(storedId: string): string {
    let id = storedId;
    for (let attempt = 2; this.held.discarded.has(id); attempt++) id = `${storedId}~${attempt}`;
    return id;
  }

  addText(type: ShownText["type"], messageId: string, delta: string): void {
    if (!this.#openText) this.#startText(type, messageId);
    this.#message(messageId).text += delta;
    this.send({
      type: type === "text" ? "TEXT_MESSAGE_CONTENT" : "REASONING_MESSAGE_CONTENT",
      messageId,
      delta,
    });
  }

  endText(): void {
    const { type, messageId } = this.#openText ?? {};
    this.#openText = undefined;
    if (type === "text") this.send({ type: "TEXT_MESSAGE_END", messageId });
    if (type === "reasoning") {
      this.send({ type: "REASONING_MESSAGE_END", messageId });
      this.send({ type: "REASONING_END", messageId });
    }
  }

  startCall({ id, name }: ShownCall, parentMessageId: string): void {
    this.#message(parentMessageId).callIds.push(id);
    this.held.calls.set(id, { arguments: "", state: undefined, place: this.held.calls.size });
    this.#openCalls.add(id);
    this.send({ type: "TOOL_CALL_START", toolCallId: id, toolCallName: name, parentMessageId });
  }

  addInput(toolCallId: string, delta: string): void {
    const call = this.held.calls.get(toolCallId);
    if (call) call.arguments = `${String(call.arguments)}${delta}`;
    this.send({ type: "TOOL_CALL_ARGS", toolCallId, delta });
  }

  /** A call that starts again is updated in its place, and any input that it is then sent replaces the old. */
  updateCall(call: ShownCall, parentMessageId: string): void {
    const { id: toolCallId, function: wanted, metadata } = toToolCall(call);
    if (!this.held.calls.has(toolCallId)) this.startCall(call, parentMessageId);
    const held = this.held.calls.get(toolCallId)!;
    const hadState = held.state === call.state;
    if (this.#openCalls.delete(toolCallId)) {
      if (held.arguments === "") this.addInput(toolCallId, wanted.arguments);
      this.send({ type: "TOOL_CALL_END", toolCallId, metadata });
      held.state = call.state;
    }
    const hasInput = held.arguments === wanted.arguments;
    if (!hasInput || held.state !== call.state) {
      this.send({ type: "TOOL_CALL_START", toolCallId, toolCallName: call.name, parentMessageId });
      if (!hasInput) this.send({ type: "TOOL_CALL_ARGS", toolCallId, delta: wanted.arguments });
      this.send({ type: "TOOL_CALL_END", toolCallId, metadata });
      Object.assign(held, { arguments: wanted.arguments, state: call.state });
    }
    if (isSettled(call) && !(hadState && this.held.results.has(toolCallId)))
      this.#setResult(call, held.place);
  }

  /** An event can carry only text, so any file has to wait for a reload. */
  addSteering({ id, parts }: ShownSteering): void {
    const messageId = this.idOf(id);
    const delta = parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n");
    this.isOutOfStep ||= toContent(parts) !== delta;
    this.#message(messageId);
    this.send({ type: "TEXT_MESSAGE_START", messageId, role: "user", metadata: { steering: true } });
    if (delta) this.send({ type: "TEXT_MESSAGE_CONTENT", messageId, delta });
    this.send({ type: "TEXT_MESSAGE_END", messageId });
  }

  setCitations(messageId: string, citations: ChatCitation[]): void {
    this.#message(messageId).citationCount = citations.length;
    this.#addMetadata(messageId, "assistant", { citations });
  }

  setState(state: ShownExchange["state"]): void {
    if (this.held.state !== state) this.#addMetadata(this.held.promptId, "user", { state });
    this.held.state = state;
  }

  setEdits(edits: number): void {
    if (edits > (this.held.edits ?? 0)) this.#addMetadata(this.held.promptId, "user", { edits });
  }

  /** No event removes one message. An activity can take its place, and the client leaves those out of its posts. */
  discard(messageIds: string[]): void {
    this.endAll();
    const ids = messageIds.flatMap((id) => this.#forget(id));
    if (ids.length === 0) return;
    this.isInexact = true;
    for (const id of ids) this.held.discarded.add(id);
    // The list goes first, so that a page which leaves here never holds an activity that it does not list.
    this.#addMetadata(this.held.promptId, "user", { discarded: [...this.held.discarded] });
    for (const messageId of ids) {
      this.send({
        type: "ACTIVITY_SNAPSHOT",
        messageId,
        activityType: "discarded",
        content: {},
        replace: true,
      });
    }
  }

  endAll(): void {
    this.endText();
    for (const toolCallId of this.#openCalls) this.send({ type: "TOOL_CALL_END", toolCallId });
    this.#openCalls.clear();
  }

  #startText(type: ShownText["type"], messageId: string): void {
    this.#openText = { type, messageId };
    if (type === "text") return this.send({ type: "TEXT_MESSAGE_START", messageId, role: "assistant" });
    this.send({ type: "REASONING_START", messageId });
    this.send({ type: "REASONING_MESSAGE_START", messageId, role: "reasoning" });
  }

  #setResult(call: ShownCall, place: number): void {
    const { id, toolCallId, content: whole, error } = toToolMessage(call);
    const held = this.held.results.get(toolCallId);
    // No event sets a result's `error`, changes its id or moves it.
    this.isInexact ||= error !== undefined || (held ? held.id !== id : place < this.#lastAnswered);
    this.#lastAnswered = Math.max(this.#lastAnswered, place);
    if (held?.content === whole) return;
    const fits = jsonOf(whole).length <= MAX_CONTENT_CHARS;
    this.isOutOfStep ||= !fits;
    const content = fits ? whole : "";
    const messageId = held?.id ?? this.idOf(id);
    this.held.results.set(toolCallId, { id: messageId, content });
    this.send({ type: "TOOL_CALL_RESULT", messageId, toolCallId, content, role: "tool" });
  }

  /** A message that starts again keeps its content, and takes the event's metadata. */
  #addMetadata(messageId: string, role: "user" | "assistant", metadata: object): void {
    this.endText();
    this.send({ type: "TEXT_MESSAGE_START", messageId, role, metadata });
    this.send({ type: "TEXT_MESSAGE_END", messageId });
  }

  #message(id: string): HeldMessage {
    const message = this.held.messages.get(id) ?? { text: "", callIds: [], citationCount: 0 };
    this.held.messages.set(id, message);
    return message;
  }

  /** Gives the ids of the message and of its calls' results, if the page has it. */
  #forget(messageId: string): string[] {
    const { messages, calls, results } = this.held;
    const callIds = messages.get(messageId)?.callIds;
    if (!callIds) return [];
    const resultIds = callIds.flatMap((id) => results.get(id)?.id ?? []);
    messages.delete(messageId);
    for (const id of callIds) {
      calls.delete(id);
      results.delete(id);
    }
    return [messageId, ...resultIds];
  }
}
