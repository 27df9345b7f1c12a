import type { Message } from "@aws-sdk/client-bedrock-runtime";
import { memoryOf, type ClientMemory } from "../../bedrock/client/client-memory.js";
import { sharedClient } from "../../bedrock/client/shared-client.js";
import type { History } from "../../history/history.js";
import { OPENINGS } from "../../history/own-texts.js";
import { Repairer, repairMessages, type Repair } from "../../history/repair/repair.js";
import type { Journal } from "../../journal/journal.js";
import { appendMessage } from "../../support/converse/blocks.js";
import type { ToolFailure } from "../../support/errors/tool-failure.js";
import { isGated, toolSetBehind, type Callable } from "../../tools/tool-set.js";
import type { ConversationOptions } from "../options.js";
import { takeShownInputs, withShownInputs } from "./shown-inputs.js";

/** How a run's history comes in, from a store or from the caller, and how it goes back out. */
export class Handover<Context> {
  /** Knows the ids and names in use, and mends each turn that joins the history. */
  readonly repairer = new Repairer();
  /** By `toolUseId`, the open calls that must never run. */
  flaws: ReadonlyMap<string, ToolFailure> = new Map();
  #shownInputs: ReadonlyMap<string, Record<string, unknown> | undefined> = new Map();
  #stage: "unread" | "plain" | "stored" | "damaged" = "unread";
  /** Of a plain history. */
  #firstNewId = Infinity;

  constructor(
    private readonly journal: Journal,
    private readonly options: ConversationOptions<Context>,
  ) {}

  async load(): Promise<Repair[]> {
    const { journal, repairer, options } = this;
    const { history } = journal.conversation;
    await journal.load();
    const { messages, repairs, flaws } = repairer.history(
      journal.isStored ? history.wholeMessages : (options.messages ?? []),
    );
    if (journal.isStored) this.#stage = repairs.length > 0 ? "damaged" : "stored";
    else this.#takePlain(messages);
    this.flaws = flaws;
    for (const { toolResult } of history.openTurn?.results.values() ?? []) repairer.result(toolResult);
    for (const id of history.goneIds.calls) repairer.ids.take(id);
    return repairs;
  }

  /** The input with which an open call was put up for a decision. */
  readonly shownInputOf = (toolUseId: string): Record<string, unknown> | undefined =>
    this.#history.openTurn?.asked.get(toolUseId)?.at(-1)?.input ?? this.#shownInputs.get(toolUseId);

  /** A log is never rewritten, so what it needs is mended in each request. */
  mended(messages: Message[]): Message[] {
    return this.#stage === "damaged" ? repairMessages(messages) : messages;
  }

  /** The history for the caller to go on from. A plain one carries what the next run could not work out. */
  get messages(): Message[] {
    if (this.#stage === "unread") return Array.from(this.options.messages ?? []);
    const { messages, parts, openTurn } = this.#history;
    if (this.#stage !== "plain") return messages;
    if (openTurn)
      return withShownInputs(
        messages,
        this.shownInputOf,
        (name) => this.#find(name)?.hasLiveSchema === false,
      );
    const last = parts.findLast(({ kind }) => kind !== "results");
    if (last?.kind === "reply" && last.stopReason === "content_filtered")
      appendMessage(messages, { role: "user", content: [{ text: OPENINGS.filtered }] });
    return messages;
  }

  /** With no store, the client remembers the omissions. Only a new reply tells this conversation from its twins. */
  remember(): void {
    const { parts, blocks } = this.#history;
    const hasNewReply = parts.some(({ kind, id }) => kind === "reply" && id >= this.#firstNewId);
    if (hasNewReply) this.#memory.keep(blocks, this.journal.conversation.omissions);
  }

  #takePlain(given: Message[]): void {
    const { conversation } = this.journal;
    const { history } = conversation;
    const { messages, shownInputs } = takeShownInputs(given);
    this.#shownInputs = shownInputs;
    this.#stage = "plain";
    history.addMessages(messages, { at: 0, isGated: (name) => isGated(this.#find(name)) });
    this.#firstNewId = history.nextId;
    this.journal.omit(this.#memory.omissionsFor(history.blocks));
    if (history.parts.at(-1)?.kind === "question") conversation.endGuesses(Date.now());
  }

  get #history(): History {
    return this.journal.conversation.history;
  }

  get #memory(): ClientMemory {
    return memoryOf(this.options.client ?? sharedClient());
  }

  #find(name: string): Callable<Context> | undefined {
    const { toolbox } = this.options;
    return toolbox && toolSetBehind(toolbox.runTool)?.find(name);
  }
}
