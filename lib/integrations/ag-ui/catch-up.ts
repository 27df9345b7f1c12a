// Brings what a page has from earlier responses up to the store, sending only what differs.
import type { ShownExchange } from "../chat/visibility.js";
import type { ExchangeWriter } from "./exchange-writer.js";
import { answerOf, type AnswerMessage } from "./messages.js";

/** For the page's last exchange. It gives the number of steps that are now right, and the page has no others. */
export function catchUpOwn(writer: ExchangeWriter, exchange: ShownExchange): number {
  const answer = answerOf(exchange);
  const firstWrong = answer.find((message) => !canBecome(writer, message));
  const steps = firstWrong?.step ?? exchange.steps.length;
  const kept = answer.filter(({ step }) => step < steps);
  discardAllBut(writer, kept);
  // The earlier calls belong to no step, so nothing else draws them.
  for (const message of firstWrong && steps < 0 ? [firstWrong] : kept) complete(writer, message);
  return Math.max(steps, 0);
}

/** A new message can only go at the end of the page, so an exchange before the last gets none. */
export function catchUpPrevious(writer: ExchangeWriter, exchange: ShownExchange): void {
  const answer = answerOf(exchange);
  discardAllBut(writer, answer);
  for (const message of answer) {
    if (canBecome(writer, message)) complete(writer, message);
    else writer.isOutOfStep = true;
  }
  writer.setState(exchange.state);
}

/** Whether the page has the message, and adding to it is enough. */
function canBecome(writer: ExchangeWriter, message: AnswerMessage): boolean {
  const held = writer.held.messages.get(writer.idOf(message.id));
  if (!held || message.type === "steering") return held !== undefined;
  const { text, calls, citations } = message;
  if (!text.startsWith(held.text) || held.citationCount > citations.length) return false;
  return held.callIds.every((callId, index) => calls[index]?.id === callId);
}

function discardAllBut(writer: ExchangeWriter, kept: AnswerMessage[]): void {
  const keptIds = new Set(kept.map(({ id }) => writer.idOf(id)));
  writer.discard([...writer.held.messages.keys()].filter((id) => !keptIds.has(id)));
}

function complete(writer: ExchangeWriter, message: AnswerMessage): void {
  if (message.type === "steering") return;
  const { id, type, text, calls, citations } = message;
  const messageId = writer.idOf(id);
  const held = writer.held.messages.get(messageId);
  const rest = text.slice(held?.text.length);
  if (rest) writer.addText(type, messageId, rest);
  writer.endText();
  for (const call of calls) writer.updateCall(call, messageId);
  if (citations.length > (held?.citationCount ?? 0)) writer.setCitations(messageId, citations);
}
