import type { ConverseRequest, Message, StopReason } from "@aws-sdk/client-bedrock-runtime";
import { DeadlineReached } from "../bedrock/failures.js";
import { abortedBy, invalidRequest } from "../messages/conversation-error.js";
import { describeError } from "../messages/describe-error.js";
import { Repairer } from "../messages/repair.js";
import { sumUsage } from "../messages/usage.js";
import { Scope, untilAborted } from "../support/abort.js";
import { deepCopy, notify } from "../support/values.js";
import type { CheckedTool } from "../tools/checked-tool.js";
import { withDefaults } from "../tools/toolbox.js";
import type { RunToolsOptions } from "../tools/types.js";
import { timesOf } from "./deadline.js";
import type { ConversationEvent, EventSink } from "./events.js";
import { History } from "./history.js";
import { Log } from "./log.js";
import { HOOK_GRACE_MS } from "./middleware.js";
import { baseRequest, checkOptions, type ConversationOptions } from "./options.js";
import { OutputSchema } from "./output.js";
import type { ConversationResult, Ending } from "./result.js";

/** The state of one run, which the steps of the loop share. */
export class Run {
  readonly request: ConverseRequest;
  readonly tools: ReadonlyMap<string, CheckedTool>;
  readonly toolOptions: RunToolsOptions;
  readonly output: OutputSchema | undefined;
  readonly log: Log | undefined;
  readonly endsAt: number;
  /** Aborts with the caller's signal, when a stream's reader leaves, and at the deadline. */
  readonly signal: AbortSignal;
  readonly repairer = new Repairer();
  readonly #scope: Scope;
  history: History;
  usage = sumUsage();
  steps = 0;
  corrections = 0;
  stopReason: StopReason | undefined;
  /** A tool could not start in the time that is left, so asking the model again would be no use. */
  isOutOfTime = false;

  constructor(
    readonly options: ConversationOptions,
    readonly sink: EventSink | undefined,
  ) {
    checkOptions(options);
    const { toolbox, store, conversationId = "", output, context } = options;
    const { endsAt, savedBy } = timesOf(options.deadline);
    this.request = baseRequest(options);
    try {
      this.output = output && new OutputSchema(output, this.request.toolConfig?.tools);
    } catch (error) {
      throw invalidRequest(describeError(error), error);
    }
    this.history = new History([...(options.messages ?? [])]);
    this.log = store && new Log(store, conversationId, savedBy);
    this.endsAt = endsAt;
    this.#scope = new Scope(options.signal, toolbox?.defaults.signal, sink?.signal);
    this.#scope.limit(endsAt - Date.now(), () => new DeadlineReached("The run's deadline was reached."));
    this.signal = this.#scope.signal;
    this.tools = toolbox?.tools ?? new Map<string, CheckedTool>();
    this.toolOptions = withDefaults(toolbox?.defaults ?? {}, { context, signal: this.signal });
  }

  emit(event: ConversationEvent): void {
    notify(this.options.onEvent, event);
    this.sink?.push(event);
  }

  emitStep(): void {
    if (!this.options.onEvent && !this.sink) return;
    const { steps: step, stopReason } = this;
    const soFar = [...this.history.messages];
    let copy: Message[] | undefined;
    this.emit({
      type: "step",
      step,
      stopReason,
      usage: { ...this.usage },
      // An observer gets a copy, which is made only if it looks.
      get messages() {
        return (copy ??= deepCopy(soFar));
      },
    });
  }

  /** Keeps the run from getting ahead of a stream's reader, who may yet leave. */
  async waitForReader(): Promise<void> {
    if (this.sink) await untilAborted(this.sink.caughtUp(), this.signal).catch(() => {});
  }

  throwIfAborted(): void {
    if (this.signal.aborted) throw abortedBy(this.signal.reason);
  }

  /** Waits for the caller's own code, which may ignore the signal. */
  async bounded<T>(work: Promise<T>): Promise<T> {
    try {
      return await untilAborted(work, this.signal, HOOK_GRACE_MS);
    } catch (error) {
      throw this.signal.aborted && error === this.signal.reason ? abortedBy(error) : error;
    }
  }

  limitReached(): Ending | undefined {
    const { maxSteps = 20, tokenBudget = Infinity } = this.options;
    this.throwIfAborted();
    if (this.isOutOfTime || Date.now() >= this.endsAt) return { status: "deadline" };
    if (this.steps >= maxSteps) return { status: "max_steps" };
    return this.usage.totalTokens >= tokenBudget ? { status: "token_budget" } : undefined;
  }

  result(ending: Ending): ConversationResult {
    const { usage, steps, stopReason } = this;
    return { ...ending, messages: this.history.messages, usage, steps, stopReason };
  }

  release(): void {
    this.#scope.release();
  }
}
