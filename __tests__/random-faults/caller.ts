import { loadConversation, loadTranscript, memoryStore, runConversation } from "converse-tools";
import { streamed } from "../support/helpers.js";
import { decisionsFor } from "./ledger.js";
import { faultyStore, faultyToolbox, meddlingHooks, RETRY } from "./world.js";

/** A caller of the library, who knows of the chat only what its last run and `loadConversation` tell. */
export class Caller {
  chat = { state: "empty", messages: [], pending: [], prompts: [] };
  #questions = 0;
  #failedOptions;
  /** The external calls whose results may come late. */
  #overtaken = [];
  #reported = new Set();

  constructor(scenario, ledger, bedrock) {
    const { hasStore, streams, modelId, output, toolChoice, compact, passesShortForm } = scenario;
    this.passesShortForm = passesShortForm;
    this.ledger = ledger;
    this.run = streams ? streamed : runConversation;
    this.store = hasStore ? memoryStore() : undefined;
    this.options = {
      ...bedrock.options,
      modelId,
      output,
      compact,
      onEvent({ type, summary, code }) {
        if (type === "steered") ledger.seen.add("a run was steered");
        if (code === "steering_withdrawn") ledger.withdrawals++;
        if (summary) ledger.seen.add("a summary was used");
        if (code === "compaction_failed") ledger.seen.add("a summary failed");
      },
      toolConfig: { toolChoice },
      toolbox: faultyToolbox(ledger, modelId),
      middleware: [meddlingHooks(scenario, ledger)],
      retry: RETRY,
      ...(hasStore && { store: faultyStore(this.store, scenario, ledger), conversationId: "c" }),
    };
  }

  /** Makes the move if the chat's state allows it, and otherwise the plainest one that does. */
  async move({ kind, rival = "none", goesBackToFirst = false }) {
    const possible = [kind, kind === "late" ? "prompt" : "decideAll", "prompt"].find((each) =>
      this.#allows(each),
    );
    this.ledger.seen.add(`move: ${possible}`);
    const options = this.#optionsFor(possible, goesBackToFirst);
    const rivals = this.store ? { none: [], twin: [options], prompt: [this.#question()] }[rival] : [];
    const controller = new AbortController();
    this.ledger.abort = () => controller.abort();
    this.ledger.wasStopped = false;

    const outcomes = await Promise.all([options, ...rivals].map((each) => this.#converse(each, controller)));
    for (const { code, message } of outcomes.filter((outcome) => outcome instanceof Error)) {
      this.ledger.seen.add(`error: ${code}`);
      // A rival that got there first may have answered the question, or closed the calls.
      const wrongCodes =
        rivals.length > 0 ? /^(internal|undefined)/ : /^(internal|undefined|conflict|invalid_request)/;
      expect(`${code}: ${message}`).not.toMatch(wrongCodes);
    }
    if (outcomes.some(({ status }) => status === "cancelled")) {
      this.ledger.seen.add("a run was cancelled");
      expect(this.ledger.wasStopped).toBe(true);
    }
    const [outcome] = outcomes;
    if (possible === "late" && outcome.status)
      this.ledger.accepted.push(`late ${this.#overtaken.pop().input.n}.`);
    if (outcome.output) this.ledger.seen.add("an output was given");
    this.#failedOptions = outcome.code && rivals.length === 0 ? options : undefined;
    await this.#catchUp(outcome);
    return outcome;
  }

  #allows(kind) {
    const { state, pending, prompts } = this.chat;
    return {
      prompt: true,
      noPrompt: state === "unfinished" || state === "paused",
      sameAgain: this.store && this.#failedOptions,
      decideAll: pending.length > 0,
      decideOne: pending.length > 1,
      regenerate: prompts.length > 0,
      replace: prompts.length > 0,
      late: this.#overtaken.length > 0,
    }[kind];
  }

  #optionsFor(kind, goesBackToFirst) {
    const { pending, prompts } = this.chat;
    if (kind === "prompt") return this.#question();
    if (kind === "noPrompt") return {};
    if (kind === "sameAgain") return this.#failedOptions;
    if (kind === "decideAll") return { decisions: decisionsFor(pending, this.ledger) };
    if (kind === "late") {
      const { toolUseId, input } = this.#overtaken.at(-1);
      this.#reported.add(toolUseId);
      return { decisions: { [toolUseId]: { result: `late ${input.n}.` } } };
    }
    if (kind === "decideOne") return { decisions: decisionsFor(pending.slice(-1), this.ledger) };

    const target = prompts.at(goesBackToFirst ? 0 : -1);
    // Only a new answer to the newest question keeps every result.
    if (kind === "replace" || target !== prompts.at(-1)) this.ledger.finished.length = 0;
    return { [kind]: target.promptId, ...(kind === "replace" && this.#question()) };
  }

  #question() {
    const number = ++this.#questions;
    const hasId = this.store && number % 2 === 0;
    return { prompt: `Question ${number}?`, ...(hasId && { promptId: `q${number}` }) };
  }

  async #converse(options, { signal }) {
    const context = { hasActed: false };
    const history = this.store ? {} : { messages: this.chat.messages };
    const outcome = await this.run({ ...this.options, ...history, ...options, context, signal }).catch(
      (error) => error,
    );
    if (outcome.code === "conflict") expect(context.hasActed).toBe(false);
    return outcome;
  }

  async #catchUp({ messages, compacted, pending = [] }) {
    if (this.store) {
      this.chat = await loadConversation(this.store, "c");
      const { exchanges } = await loadTranscript(this.store, "c");
      this.#overtaken = exchanges
        .flatMap(({ replies }) => replies.flatMap(({ calls }) => calls))
        .flatMap((call) => [call, ...(call.innerCalls ?? [])])
        .filter(({ toolUseId, result }) => result?.mayComeLate && !this.#reported.has(toolUseId));
    } else {
      if (compacted && this.passesShortForm) {
        this.ledger.seen.add("a short form was passed on");
        this.ledger.finished.length = 0;
        messages = compacted;
      }
      const state = messages.at(-1)?.role === "user" ? "unfinished" : "answered";
      this.chat = { state: pending.length > 0 ? "paused" : state, messages, pending, prompts: [] };
    }
  }
}
