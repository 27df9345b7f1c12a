import { classify } from "../bedrock/refusals/failures.js";
import { scansLate } from "../bedrock/guardrail.js";
import { ConversationError, invalidRequest } from "../support/errors/conversation-error.js";
import { describeError } from "../support/errors/describe-error.js";
import type { Warning } from "../support/converse/warnings.js";
import { Journal } from "../journal/journal.js";
import { Log } from "../journal/log.js";
import { Scope, untilAborted } from "../support/abort.js";
import { notify } from "../support/values.js";
import { toolSetBehind } from "../tools/tool-set.js";
import { checkOptions } from "./start/check-options.js";
import type { ConversationEvent, EventSink } from "./events.js";
import { loadHistory, type History } from "./start/load.js";
import type { Checkpoints, RunHandle } from "./hooks.js";
import { isOutweighed, mayWithdraw } from "./start/decide.js";
import { Lifetime } from "./lifetime.js";
import { loop } from "./loop.js";
import { DEFAULT_IDLE_MS } from "./step/models.js";
import type { ConversationOptions } from "./options.js";
import { OutputSchema } from "./step/output.js";
import { parentOf } from "./parents.js";
import type { ConversationResult, Ending } from "./result.js";
import type { Run } from "./run.js";
import { Tally } from "./tally.js";

const NO_CHECKPOINTS: Checkpoints = {
  model: (_, work) => work(),
  approval: (_, work) => work(),
  tool: (_, work) => work(),
};

/** One pass through the loop, from loading the history to saving it. */
export class SingleRun<Context> {
  readonly lifetime: Lifetime;
  readonly context: Context;
  readonly #tally: Tally;
  readonly #journal: Journal;
  #history: History | undefined;

  constructor(
    private readonly options: ConversationOptions<Context>,
    private readonly sink: EventSink | undefined,
  ) {
    checkOptions(options);
    const { toolbox, store, conversationId = "", signal, tokenBudget, parent } = options;
    this.#tally = new Tally(options.modelId ?? "", tokenBudget, parentOf(parent));
    const defaults = toolbox && toolSetBehind(toolbox.runTool)?.options;
    this.context = (options.context ?? defaults?.context) as Context;
    this.lifetime = new Lifetime(options, [signal, defaults?.signal], sink?.signal);
    const { savedBy } = this.lifetime;
    const log = store && new Log(store, conversationId, { signal, savedBy });
    this.#journal = new Journal(log, { savedBy, onFailure: (error) => this.lifetime.stop(error) });
  }

  get step(): number {
    return this.#tally.step;
  }

  /** The finished work so far. */
  get work() {
    const messages = this.#history?.toKeep() ?? Array.from(this.options.messages ?? []);
    return { ...this.#tally.totals, messages, partialText: this.#tally.partialText };
  }

  get toolsRun(): string[] {
    return this.#tally.toolsRun;
  }

  async run(handle: RunHandle<Context>): Promise<ConversationResult> {
    const readerWatch = this.#watchReader();
    try {
      const ending = await loop(await this.#assemble(handle));
      await this.#close(ending.status).catch((error: unknown) => this.#excuseLastSave(error));
      const result = this.#resultOf(ending);
      this.#observe({ type: "end", result });
      return result;
    } catch (error) {
      throw await this.#salvage(error);
    } finally {
      readerWatch?.release();
      this.lifetime.release();
    }
  }

  async #close(status?: Ending["status"]): Promise<void> {
    // Text that no guardrail has scanned yet is not kept.
    const text = scansLate(this.options) ? undefined : this.#tally.partialText;
    const isAtLimit =
      status === "stopped" || (this.step > 0 && (status === "max_steps" || status === "token_budget"));
    if (text || isAtLimit) this.#journal.record({ type: "stopped", text, isAtLimit });
    await this.#journal.close();
  }

  /** An error invites a retry, and with no `promptId` the log could not tell that from a new question. */
  #excuseLastSave(error: unknown): void {
    const { parts, openTurn } = this.#journal.state;
    const isOnlyAnswer = this.step > 0 && parts.at(-1)?.kind === "reply" && !openTurn;
    const isInDoubt = error instanceof ConversationError && error.code === "unavailable";
    if (!isOnlyAnswer || !isInDoubt || this.options.promptId !== undefined) throw error;
    this.warn({
      code: "not_saved",
      message: "The store failed, so it may not have this answer. It has all that came before.",
    });
  }

  #resultOf(ending: Ending): ConversationResult {
    const { promptId: given, regenerate } = this.options;
    const promptId = this.#journal.isStored
      ? (given ?? regenerate ?? this.#journal.state.question?.promptId)
      : undefined;
    const { totals, response, content } = this.#tally;
    const result = {
      ...ending,
      ...totals,
      content,
      messages: this.work.messages,
      ...(promptId && { promptId }),
    };
    return Object.defineProperty(result, "response", { value: response, enumerable: false });
  }

  warn({ code, message }: Warning): void {
    if (this.#tally.addWarning({ code, message })) this.#emit({ type: "warning", code, message });
  }

  readonly #emit: Run<Context>["emit"] = (given) => {
    const { onEvent, parent } = this.options;
    if (!onEvent && !parent && !this.sink) return;
    const event = typeof given === "function" ? given() : given;
    this.#observe(event);
    this.sink?.push(event);
  };

  #observe(event: ConversationEvent): void {
    const { onEvent, parent } = this.options;
    notify(onEvent, event);
    notify(parent?.progress, event);
  }

  async #assemble(handle: RunHandle<Context>): Promise<Run<Context>> {
    const { options, sink, lifetime } = this;
    const { middleware = [], checkpoints = NO_CHECKPOINTS } = options;
    const history = await loadHistory(this.#journal, options);
    this.#history = history;

    const emit = this.#emit;
    if (history.repairs.length > 0) emit({ type: "repair", repairs: history.repairs });

    return {
      options,
      middleware,
      checkpoints,
      handle,
      lifetime,
      journal: this.#journal,
      history,
      tally: this.#tally,
      output: await outputSchemaOf(options),
      emit,
      async waitForReader() {
        if (sink) await untilAborted(sink.caughtUp(), lifetime.stopping).catch(() => {});
      },
    };
  }

  /** A reader that takes nothing would otherwise keep the lease, and so the conversation, for good. */
  #watchReader(): Scope | undefined {
    const { sink, options } = this;
    if (!sink || !options.store) return undefined;
    const idleMs = options.timeouts?.idleMs ?? DEFAULT_IDLE_MS;
    const watch = new Scope();
    const stop = () =>
      this.lifetime.stop(new DOMException(`The reader took nothing for ${idleMs} ms.`, "TimeoutError"));
    watch.limit(idleMs, stop, () => idleMs - sink.idleMs());
    return watch;
  }

  /** Saves what a failed run had finished, less a question that Bedrock refused, and gives the error to report. */
  async #salvage(thrown: unknown): Promise<unknown> {
    const { stopping } = this.lifetime;
    const isAbort = thrown instanceof ConversationError && thrown.code === "aborted";
    // A save that failed stops the run, and is the real cause.
    const error: unknown = isAbort && stopping.reason instanceof ConversationError ? stopping.reason : thrown;
    const hasAsked = this.#tally.step > 0 && mayWithdraw(this.options, this.#journal);
    if (hasAsked && error instanceof ConversationError && this.#refusesQuestion(error)) {
      const all = error.code === "context_overflow" && isOutweighed(this.#journal.state.parts);
      this.#journal.record({ type: "withdraw", all });
    }
    try {
      await this.#close();
    } catch (failure) {
      // Whoever cancels expects the abort, and must hear that the work was not saved.
      if (isAbort) return failure;
    }
    return error;
  }

  #refusesQuestion({ code, cause }: ConversationError): boolean {
    const hasPrompt = this.options.prompt !== undefined;
    const { isStored } = this.#journal;
    const { remedy, refusal } = classify(cause);
    // With no row to say otherwise, a refusal that no plainer form has cured may well be about the question.
    const blamesContent = code === "invalid_request" && remedy === "recover" && refusal?.blames !== "feature";
    if (code === "context_overflow" || blamesContent) return hasPrompt || isStored;
    // The caller still has the prompt, and a store would send it with every later one.
    return hasPrompt && isStored && (code === "invalid_request" || code === "access_denied");
  }
}

async function outputSchemaOf<Context>({ output, toolbox, toolConfig }: ConversationOptions<Context>) {
  if (!output) return undefined;
  try {
    const schema = new OutputSchema(output, [
      ...(toolbox?.toolConfig?.tools ?? []),
      ...(toolConfig?.tools ?? []),
    ]);
    await schema.validator.compile();
    return schema;
  } catch (error) {
    throw invalidRequest(describeError(error), error);
  }
}
