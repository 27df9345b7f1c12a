import type { Message, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { memoryOf, type ClientMemory } from "../../bedrock/client/client-memory.js";
import { sharedClient } from "../../bedrock/client/shared-client.js";
import { traitsOf } from "../../bedrock/families/families.js";
import type { History } from "../../history/history.js";
import { shownInputIn } from "../../history/open-turn.js";
import { OPENINGS } from "../../history/parts.js";
import { Repairer, repairMessages, type Repair } from "../../history/repair/repair.js";
import type { Journal } from "../../journal/journal.js";
import { appendMessage, blocksOf, copyMessages } from "../../support/converse/blocks.js";
import type { PendingCall } from "../../support/converse/decisions.js";
import { copyInput } from "../../support/converse/tool-input.js";
import type { ToolFailure } from "../../support/errors/tool-failure.js";
import { omit } from "../../support/values.js";
import { looksLike } from "../../tools/shown-input.js";
import { isGated, toolSetBehind, type Callable } from "../../tools/tool-set.js";
import type { Omission } from "../../view/omissions.js";
import { isCompaction, loadedMessages, shortMessages, type Shortened } from "../../view/short-form.js";
import type { ConversationOptions } from "../options.js";

/** How a run's history comes in, from a store or from the caller, and how it goes back out. */
export class Handover {
  /** Knows the ids and names in use, and mends each turn that joins the history. */
  readonly repairer = new Repairer();
  /** By `toolUseId`, the open calls that must never run. */
  flaws: ReadonlyMap<string, ToolFailure> = new Map();
  #stage: "unread" | "plain" | "stored" | "damaged" = "unread";
  #loaded: readonly Omission[] = [];
  /** Of a plain history. */
  #firstNewId = Infinity;

  constructor(
    private readonly journal: Journal,
    private readonly options: ConversationOptions,
  ) {}

  async load(): Promise<Repair[]> {
    const { journal, repairer, options } = this;
    await journal.load();
    const { history } = journal.conversation;
    const { messages, repairs, flaws } = repairer.history(
      journal.isStored ? loadedMessages(journal.conversation) : (options.messages ?? []),
    );
    if (journal.isStored) this.#stage = repairs.length > 0 ? "damaged" : "stored";
    else this.#takePlain(messages);
    this.#loaded = journal.conversation.omissions;
    this.flaws = flaws;
    for (const { toolResult } of history.openTurn?.results.values() ?? []) repairer.result(toolResult);
    for (const id of history.goneIds.calls) repairer.ids.take(id);
    const { past } = history;
    repairer.ids.isTakenElsewhere = (id) => past.has("call", id) || past.has("goneCall", id);
    repairer.documentNames.isTakenElsewhere = (name) => past.has("document", name);
    return repairs;
  }

  /** A log is never rewritten, so what it needs is mended in each request. */
  mended(messages: Message[]): Message[] {
    return this.#stage === "damaged" ? repairMessages(messages) : messages;
  }

  /** Adds `messages`, a copy of the history as it is between two steps. That is made only if someone looks. */
  withMessages<Fields extends object>(fields: Fields): Fields & { messages: Message[] } {
    const { history, omissions, base } = this.journal.conversation;
    const now = { history: history.after([]), omissions, base };
    const copyNow = () => copyMessages(this.#knownOf(now));
    let copy: Message[] | undefined;
    return {
      ...fields,
      get messages() {
        return (copy ??= copyNow());
      },
    };
  }

  /** The history as the run knows it. A stored one starts from the short form that was loaded. */
  #knownOf({ history, omissions, base }: Shortened): Message[] {
    const loaded = this.journal.isStored
      ? this.#loaded.filter((omission) => omissions.includes(omission))
      : [];
    return this.#shortened({ history, omissions: loaded, base }) ?? history.messages;
  }

  /** The history for the caller to go on from. */
  get messages(): Message[] {
    if (this.#stage === "unread") return Array.from(this.options.messages ?? []);
    return this.#marked(this.#knownOf(this.journal.conversation));
  }

  get compacted(): Message[] | undefined {
    const messages = this.#shortened(this.journal.conversation);
    return messages && this.#marked(messages);
  }

  /** What went with no summary stays in it, so that a caller who goes on from it has lost nothing. */
  #shortened({ history, omissions: all, base }: Shortened): Message[] | undefined {
    const omissions = all.filter(({ until }) => until === undefined);
    if (!base && !omissions.some(isCompaction)) return undefined;
    const { modelId = "", modelFamily } = this.options;
    return shortMessages({ history, omissions, base }, traitsOf(modelId, modelFamily));
  }

  /** A plain history carries what the next run could not work out. */
  #marked(messages: Message[]): Message[] {
    const { parts, openTurn } = this.#history;
    if (this.#stage !== "plain") return messages;
    if (openTurn) {
      return withLastCalls(messages, (call) => {
        const shownInput = shownInputIn(openTurn, call.toolUseId ?? "");
        const hasFixedSchema = this.findTool(call.name ?? "")?.hasLiveSchema === false;
        return !shownInput || (hasFixedSchema && looksLike(call.input, shownInput))
          ? call
          : { ...call, shownInput };
      });
    }
    const last = parts.findLast(({ kind }) => kind !== "results");
    if (last?.kind === "reply" && last.stopReason === "content_filtered")
      appendMessage(messages, { role: "user", content: [{ text: OPENINGS.filtered }] });
    return messages;
  }

  /** With no store, the client remembers the omissions. Only a new reply, or all of it, tells a history from its twins. */
  remember(): void {
    if (this.#stage !== "plain") return;
    const { blocks } = this.#history;
    const { omissions } = this.journal.conversation;
    const newReply = blocks.findLastIndex(({ part, id }) => part.kind === "reply" && id >= this.#firstNewId);
    if (newReply >= 0) this.#memory.keep(blocks.slice(0, newReply + 1), omissions);
    else if (omissions.some((omission) => isCompaction(omission) && !this.#loaded.includes(omission)))
      this.#memory.keep(blocks, omissions);
  }

  #takePlain(given: Message[]): void {
    const { conversation } = this.journal;
    const { history } = conversation;
    const shown: PendingCall[] = [];
    const messages = withLastCalls(given, (call) => {
      const input = copyInput(call.shownInput);
      if (input)
        shown.push({ toolUseId: call.toolUseId ?? "", name: call.name ?? "", input, waitsFor: "approval" });
      return omit(call, "shownInput");
    });
    this.#stage = "plain";
    history.addMessages(messages, { at: 0, isGated: (name) => isGated(this.findTool(name)) });
    for (const call of shown) history.openTurn?.asked.set(call.toolUseId, [call]);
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

  /** Among the tools that the run was given, before any plan. */
  readonly findTool = (name: string): Callable | undefined =>
    this.options.toolbox && toolSetBehind(this.options.toolbox.runTool)?.find(name);
}

/**
 * With no store, a paused history is all that the next run has. So a call that may run on another input than the
 * model wrote carries the one that its approver saw, in a field that the SDK does not send.
 */
type WaitingCall = ToolUseBlock & { shownInput?: Record<string, unknown> };

function withLastCalls(messages: Message[], change: (call: WaitingCall) => WaitingCall): Message[] {
  const last = messages.at(-1);
  if (last?.role !== "assistant") return messages;
  const content = blocksOf(last).map((block) => (block.toolUse ? { toolUse: change(block.toolUse) } : block));
  return messages.with(-1, { ...last, content });
}
