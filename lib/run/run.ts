import { scansLate } from "../bedrock/guardrail.js";
import type { Model } from "../bedrock/model.js";
import type { ArrivalId } from "../history/arrivals.js";
import type { History } from "../history/history.js";
import type { Journal } from "../journal/journal.js";
import { untilAborted } from "../support/abort.js";
import type { Warning } from "../support/converse/warnings.js";
import { notify } from "../support/values.js";
import { toolSetBehind } from "../tools/tool-set.js";
import { HookMessages } from "../view/hook-messages.js";
import { ShortForm } from "../view/short-form.js";
import type { ConversationEvent, EventSink } from "./events.js";
import type { Checkpoints, RunHandle } from "./hooks.js";
import { Lifetime } from "./lifetime.js";
import type { ConversationOptions, Middleware } from "./options.js";
import { checkOptions } from "./start/check-options.js";
import { commandOf, type Command } from "./start/decide.js";
import { Handover } from "./start/handover.js";
import { journalFor } from "./start/journal-for.js";
import type { OutputSchema } from "./step/output.js";
import { parentOf, Tally } from "./tally.js";

const NO_CHECKPOINTS: Checkpoints = {
  model: (_, work) => work(),
  approval: (_, work) => work(),
  tool: (_, work) => work(),
};

/** One pass through the loop, from loading the history to saving it. */
export class Run {
  readonly middleware: readonly Middleware[];
  readonly checkpoints: Checkpoints;
  readonly command: Command;
  readonly context: unknown;
  readonly handle: RunHandle;
  readonly lifetime: Lifetime;
  readonly journal: Journal;
  readonly handover: Handover;
  readonly shortForm = new ShortForm();
  readonly hookMessages = new HookMessages();
  readonly models = new Set<Model>();
  /** By the planned model's id, how many fallbacks this run has moved down. It stays with the one that answered. */
  readonly fallbacks = new Map<string | undefined, number>();
  readonly tally: Tally;
  /** The arrivals that are set aside, since a request that held them was blocked or refused. */
  readonly suspects: ArrivalId[] = [];
  isSummarising = false;
  /** Once the run has started. */
  output: OutputSchema | undefined;

  constructor(
    readonly options: Readonly<ConversationOptions>,
    readonly sink: EventSink | undefined,
    handleOf: (run: Run) => RunHandle,
  ) {
    checkOptions(options);
    const { toolbox, signal, tokenBudget, parent } = options;
    const defaults = toolbox && toolSetBehind(toolbox.runTool)?.options;
    this.middleware = options.middleware || [];
    this.checkpoints = options.checkpoints ?? NO_CHECKPOINTS;
    this.command = commandOf(options);
    this.context = options.context ?? defaults?.context;
    this.tally = new Tally(options.modelId ?? "", tokenBudget, parentOf(parent));
    this.lifetime = new Lifetime(options, [signal, defaults?.signal], sink?.signal);
    this.journal = journalFor(options, this.lifetime);
    this.handover = new Handover(this.journal, options);
    this.handle = handleOf(this);
  }

  get history(): History {
    return this.journal.conversation.history;
  }

  /** The text so far of a reply that is streaming, unless no guardrail has scanned it yet. */
  get scannedText(): string {
    return scansLate(this.options) ? "" : this.tally.streamedText;
  }

  /** The finished work so far. */
  get work() {
    return {
      ...this.tally.totals,
      messages: this.handover.messages,
      partialText: this.tally.streamedText || undefined,
    };
  }

  readonly warn = ({ code, message }: Warning): void => {
    const { warnings } = this.tally;
    if (warnings.some((known) => known.code === code && known.message === message)) return;
    warnings.push({ code, message });
    this.emit({ type: "warning", code, message });
  };

  /** The event is made only if someone listens. A stream gives its reader the `end` itself, after the `run` hooks. */
  readonly emit = (given: ConversationEvent | (() => ConversationEvent)): void => {
    const { onEvent, parent } = this.options;
    if (!onEvent && !parent && !this.sink) return;
    const event = typeof given === "function" ? given() : given;
    notify(onEvent, event);
    notify(parent?.progress, event);
    if (event.type !== "end") this.sink?.push(event);
  };

  /** Keeps the run from getting ahead of a stream's reader, who may yet leave. */
  async waitForReader(): Promise<void> {
    if (this.sink) await untilAborted(this.sink.caughtUp(), this.lifetime.stopping).catch(() => {});
  }
}
