import type {
  ContentBlock,
  ConversationRole,
  Message,
  ToolResultBlock,
} from "@aws-sdk/client-bedrock-runtime";
import {
  appendMessage,
  blocksOf,
  clientCalls,
  mediaKind,
  withTextBesideDocuments,
} from "../../support/converse/blocks.js";
import { documentNames, toolUseIds } from "../../support/converse/names.js";
import type { ToolFailure } from "../../support/errors/tool-failure.js";
import { repairBlocks } from "./block-repairs.js";
import { answerCalls, markFlawedCalls, settleCalls, type ModelTurn, type Report } from "./pairing.js";
import { readMessages } from "./read-messages.js";

/** One change that made a history sendable. */
export interface Repair {
  /** Where in the given messages the changed turn begins. */
  index: number;
  description: string;
}

interface Turn {
  role: ConversationRole;
  content: ContentBlock[];
  index: number;
  /** The message that it begins with, which may have fields of the caller's own. */
  given?: Message;
}

/**
 * A history that Bedrock accepts, made from one that it might refuse. Pure, idempotent and linear.
 * Calls with no result get an error result, and a result with no call is kept as text.
 * @throws ConversationError `invalid_request`, for messages in another API's shape.
 */
export function repairMessages(messages: readonly Message[]): Message[] {
  return new Repairer().history(messages, { closeLastTurn: true }).messages;
}

/** Repairs a history, then each turn that joins it. It remembers the ids and names in use, so no turn is read twice. */
export class Repairer {
  readonly ids = toolUseIds();
  readonly documentNames = documentNames();

  /** Unless they are to be closed, calls in the last turn stay open for approval. `flaws` is about those. */
  history(messagesGiven: unknown, { closeLastTurn = false } = {}) {
    const repairs: Repair[] = [];
    const reporter = (index: number) => (description: string) => void repairs.push({ index, description });
    const turns = this.#joinTurns(readMessages(messagesGiven), reporter);
    if (closeLastTurn && clientCalls(turns.at(-1)?.content).length > 0)
      turns.push({ role: "user", content: [], index: -1 });
    const messages: Message[] = [];
    let asked: ModelTurn | undefined;
    let strayMedia: ContentBlock[] = [];

    for (const [position, { role, content, index, given }] of turns.entries()) {
      const report = reporter(index);
      if (role === "assistant") {
        asked = settleCalls(content, this.ids, report);
        const isLast = position === turns.length - 1;
        strayMedia = isLast ? [] : asked.content.filter(mediaKind);
        if (strayMedia.length > 0) report("moved the assistant's media to the next user turn");
        if (messages.every((earlier) => earlier.role === "system")) {
          report("opened the history with a user turn");
          messages.push({ role: "user", content: [{ text: "(The conversation begins.)" }] });
        }
        appendMessage(messages, {
          ...given,
          role,
          content: isLast ? markFlawedCalls(asked) : asked.content.map(pointToMedia),
        });
      } else {
        const answers = answerCalls(
          role === "user" ? [...content, ...strayMedia] : strayMedia,
          asked,
          report,
        );
        const withText = withTextBesideDocuments(answers);
        if (withText !== answers) report("added the text that a document needs beside it");
        appendMessage(messages, { ...(role === "user" && given), role: "user", content: withText });
        if (role === "system") appendMessage(messages, { ...given, role, content });
        [asked, strayMedia] = [undefined, []];
      }
    }
    return { messages, repairs, flaws: asked?.flaws ?? new Map<string, ToolFailure>() };
  }

  prompt(content: ContentBlock[]): ContentBlock[] {
    const blocks = answerCalls(this.#blocks("user", content), undefined, ignore);
    return saysNothing(blocks) ? [] : withTextBesideDocuments(blocks);
  }

  reply(content: ContentBlock[]): ModelTurn {
    return settleCalls(this.#blocks("assistant", content), this.ids, ignore);
  }

  result<Result extends ToolResultBlock>(toolResult: Result): Result {
    return this.#blocks("user", [{ toolResult }])[0]?.toolResult as Result;
  }

  #blocks(place: ConversationRole, content: ContentBlock[], report: Report = ignore) {
    return repairBlocks(content, { place, documentNames: this.documentNames, report });
  }

  #joinTurns(messages: Message[], reporter: (index: number) => Report): Turn[] {
    const turns: Turn[] = [];
    messages.forEach((message, index) => {
      const role = roleOf(message);
      const report = reporter(index);
      const content = this.#blocks(role, blocksOf(message), report);
      // Nothing may stand between a call and its result.
      const isInTheWay =
        turns.at(-1)?.role === "system" && role === "user" && content.some((block) => block.toolResult);
      const displaced = isInTheWay ? turns.splice(-1) : [];
      const last = turns.at(-1);
      if (saysNothing(content)) report("dropped an empty message");
      else if (last?.role !== role) turns.push({ role, content, index, given: message });
      else {
        report("joined two turns of one role");
        for (const block of content) last.content.push(block);
      }
      turns.push(...displaced);
    });
    return turns;
  }
}

function ignore(): void {}

/** Media and tool blocks have no place in a system message. */
function roleOf(message: Message): ConversationRole {
  const holdsUserContent = blocksOf(message).some((block) => mediaKind(block) ?? block.toolResult);
  return message.role === "system" && holdsUserContent ? "user" : (message.role ?? "user");
}

function saysNothing(content: ContentBlock[]): boolean {
  return content.every((block) => block.cachePoint);
}

function pointToMedia(block: ContentBlock): ContentBlock {
  const kind = mediaKind(block);
  return kind ? { text: `[My ${kind} is attached to the next message.]` } : block;
}
