import { toJsonText } from "../../support/json/json-text.js";
import type { Encoder, Finale, Place } from "../chat/reconciler.js";
import type { Outlet } from "../chat/event-stream.js";
import {
  isSettled,
  type ShownCall,
  type ShownExchange,
  type ShownSource,
  type ShownText,
} from "../chat/visibility.js";
import { messageIds, toMessages, toToolMessage, type ChatMessage } from "./messages.js";
import type { AgUiPost } from "./read-post.js";

/** The version that these events follow, whichever the client names. */
const PROTOCOL_VERSION = "1.0";

/** Writes the events of one AG-UI run. */
export class AgUiEncoder implements Encoder {
  readonly #held: HeldMessages;
  #openText: { type: ShownText["type"]; messageId: string } | undefined;
  /** The calls whose input has not ended, and whether any of it has been sent. */
  readonly #openCalls = new Map<string, { hasInput: boolean }>();

  constructor(
    private readonly post: AgUiPost,
    private readonly send: Outlet["send"],
  ) {
    this.#held = new HeldMessages(post.held);
    send({
      type: "RUN_STARTED",
      threadId: post.threadId,
      runId: post.runId,
      protocolVersion: PROTOCOL_VERSION,
    });
  }

  begin(chat: ShownExchange[]): void {
    const messages = chat.flatMap(toMessages);
    if (!this.#held.areExactly(messages)) this.#snapshot(messages);
  }

  clearStep(chat: ShownExchange[]): void {
    this.#endAll();
    this.#snapshot(chat.flatMap(toMessages));
  }

  addText(type: ShownText["type"], delta: string, { step }: Place): void {
    const messageId = messageIds(this.post.promptId, step)[type];
    if (!this.#openText) this.#startText(type, messageId);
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

  startCall({ id, name }: ShownCall, { step }: Place): void {
    const parentMessageId = messageIds(this.post.promptId, step).text;
    this.#held.add(parentMessageId);
    this.#openCalls.set(id, { hasInput: false });
    this.send({ type: "TOOL_CALL_START", toolCallId: id, toolCallName: name, parentMessageId });
  }

  addInput(toolCallId: string, delta: string): void {
    this.#openCalls.set(toolCallId, { hasInput: true });
    this.send({ type: "TOOL_CALL_ARGS", toolCallId, delta });
  }

  updateCall(call: ShownCall): void {
    const { id: toolCallId, input, state } = call;
    if (this.#openCalls.get(toolCallId)?.hasInput === false) this.addInput(toolCallId, toJsonText(input));
    if (this.#openCalls.delete(toolCallId))
      this.send({ type: "TOOL_CALL_END", toolCallId, metadata: { state } });
    if (!isSettled(call)) return;
    const { id: messageId, content } = toToolMessage(call);
    this.#held.add(messageId);
    this.send({ type: "TOOL_CALL_RESULT", messageId, toolCallId, content, role: "tool" });
  }

  addSource({ citation }: ShownSource, { step }: Place): void {
    const messageId = messageIds(this.post.promptId, step).text;
    this.send({ type: "CUSTOM", name: "citation", value: { messageId, ...citation } });
  }

  progress({ id, name }: ShownCall, data: unknown): void {
    this.send({ type: "CUSTOM", name: "tool_progress", value: { toolCallId: id, name, data } });
  }

  finish({ chat, errorCode }: Finale): void {
    const { threadId, runId } = this.post;
    this.#endAll();
    // Events cannot change a call's input or state once it has ended, nor say that a result is an error.
    if (chat.length > 0) this.#snapshot(chat.flatMap(toMessages));
    if (errorCode) this.send({ type: "RUN_ERROR", message: errorCode, code: errorCode });
    else this.send({ type: "RUN_FINISHED", threadId, runId, outcome: outcomeOf(chat) });
  }

  #startText(type: ShownText["type"], messageId: string): void {
    this.#openText = { type, messageId };
    this.#held.add(messageId, type === "reasoning");
    if (type === "text") return this.send({ type: "TEXT_MESSAGE_START", messageId, role: "assistant" });
    this.send({ type: "REASONING_START", messageId });
    this.send({ type: "REASONING_MESSAGE_START", messageId, role: "reasoning" });
  }

  #endAll(): void {
    this.endText();
    for (const toolCallId of this.#openCalls.keys()) this.send({ type: "TOOL_CALL_END", toolCallId });
    this.#openCalls.clear();
  }

  #snapshot(wanted: ChatMessage[]): void {
    for (const messages of this.#held.snapshotsFor(wanted))
      this.send({ type: "MESSAGES_SNAPSHOT", messages });
  }
}

function outcomeOf(chat: ShownExchange[]) {
  const lastStep = chat.at(-1)?.steps.at(-1) ?? [];
  const idsIn = (state: ShownCall["state"]) =>
    lastStep.flatMap((block) => (block.type === "call" && block.state === state ? block.id : []));
  const interrupts = idsIn("needs_approval").map((id) => ({ id, reason: "tool_call", toolCallId: id }));
  if (interrupts.length > 0) return { type: "interrupt", interrupts };
  const pendingToolCallIds = idsIn("needs_result");
  return { type: "success", ...(pendingToolCallIds.length > 0 && { pendingToolCallIds }) };
}

/** The order of the client's messages. A snapshot replaces and removes them, but never moves one. */
class HeldMessages {
  constructor(private held: AgUiPost["held"]) {}

  add(id: string, isReasoning = false): void {
    if (!this.held.some((message) => message.id === id)) this.held.push({ id, isReasoning });
  }

  areExactly(messages: ChatMessage[]): boolean {
    return this.held.length === messages.length && this.held.every(({ id }, at) => messages[at]?.id === id);
  }

  /** The snapshots that leave the client with these messages. What is out of order is first taken away. */
  snapshotsFor(messages: ChatMessage[]): ChatMessage[][] {
    const wanted = new Set(messages.map(({ id }) => id));
    const kept = this.held.filter(({ id }) => wanted.has(id));
    const firstMisplaced = kept.findIndex(({ id }, at) => messages[at]?.id !== id);
    const snapshots = firstMisplaced < 0 ? [messages] : [messages.slice(0, firstMisplaced), messages];
    return snapshots.map((snapshot) => this.#take(snapshot));
  }

  /** The client keeps its reasoning if a snapshot has none, so that can only be emptied. */
  #take(messages: ChatMessage[]): ChatMessage[] {
    const hasReasoning = messages.some(({ role }) => role === "reasoning");
    const stale = hasReasoning ? [] : this.held.filter(({ isReasoning }) => isReasoning);
    const snapshot = [
      ...messages,
      ...stale.map(({ id }) => ({ id, role: "reasoning", content: "" }) as const),
    ];
    this.held = snapshot.map(({ id, role }) => ({ id, isReasoning: role === "reasoning" }));
    return snapshot;
  }
}
