import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import {
  followConversation,
  loadTranscript,
  streamConversation,
  type ConversationEvent,
  type ConversationOptions,
  type Exchange,
  type Follower,
} from "../../index.js";
import { onAbort, sleep } from "../../support/abort.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { notify, omit } from "../../support/values.js";
import { CHAT_ONLY, permissionsOf, type ChatOptions, type Permissions } from "./options.js";
import { errorCodeOf, type Encoder } from "./encoder.js";
import type { Outlet } from "./event-stream.js";
import { runFor, wishOf, type RunFields, type Standing, type Wish } from "./next-move.js";
import type { Post } from "./post.js";
import { showProgress } from "./progress.js";
import { Reconciler } from "./reconciler.js";
import { exchangeShower, isSettled, showResult, type ShownExchange } from "./visibility.js";

/** How long a post waits for another run: for one that was just stopped, or for the one whose work it repeats. */
const PATIENCE_MS = { change: 1000, repeat: 10_000 };
const POLL_MS = { first: 50, longest: 1000 };

/** Answers one post: it runs what the post may ask for, and draws the exchange as it goes. */
export class Responder {
  readonly #permissions: Permissions;
  readonly #show: (exchange: Exchange) => ShownExchange;
  readonly #follower: Follower;
  readonly #reconciler: Reconciler;
  readonly #outlivesPage: boolean;
  /** Aborts when the post is no longer wanted. */
  readonly #withdrawn: AbortSignal | undefined;
  #wish: Wish | undefined;
  /** The question that was the newest when the post asked a new one. */
  #previousId: string | undefined;
  #hasRun = false;
  #wasBlocked = false;

  constructor(
    private readonly post: Post,
    private readonly prompt: ContentBlock[],
    private readonly options: ChatOptions,
    private readonly encoder: Encoder,
    private readonly outlet: Outlet,
  ) {
    this.#permissions = permissionsOf(options);
    this.#show = exchangeShower(this.#permissions, { showsDrafts: false });
    this.#follower = followConversation(options.store, options.conversationId);
    this.#reconciler = new Reconciler(encoder);
    this.#outlivesPage = options.onDisconnect === "continue";
    this.#withdrawn = this.#outlivesPage ? undefined : outlet.left;
  }

  async respond(): Promise<void> {
    let errorCode: string | undefined;
    try {
      await this.#runWhenFree();
    } catch (error) {
      errorCode = errorCodeOf(error);
      notify(this.options.onError, error);
    }
    if (this.outlet.left.aborted) return;

    const hasFailed = errorCode !== undefined;
    const exchange = await this.#matchAtEnd(hasFailed).catch(() => undefined);
    this.encoder.endText();
    const { store, conversationId } = this.options;
    await this.encoder.finish({
      exchange,
      state: exchange?.state ?? (this.#wasBlocked ? "blocked" : "unfinished"),
      errorCode,
      loadNewest: async (last) =>
        (await loadTranscript(store, conversationId, { last })).exchanges.map(this.#show),
    });
  }

  async #runWhenFree(): Promise<void> {
    const { post, prompt } = this;
    const startedAt = performance.now();
    let standing = await this.#refresh();
    this.#wish = wishOf(post, prompt, standing);

    for (
      let pollMs = POLL_MS.first;
      !this.#withdrawn?.aborted;
      pollMs = Math.min(2 * pollMs, POLL_MS.longest)
    ) {
      const wish: Wish = this.#wish;
      const isPatient = performance.now() - startedAt < PATIENCE_MS[wish === "go_on" ? "repeat" : "change"];
      this.#previousId = wish === "ask" ? standing.newest?.promptId : undefined;
      if (this.#follower.state !== "running" || !isPatient) {
        const fields = runFor(wish, post, prompt, standing, this.#permissions);
        if (!fields) return;
        const isForPost = (fields.regenerate ?? fields.promptId) === post.promptId;
        if ((await this.#run(fields, isPatient)) && isForPost) return;
      }
      await sleep(pollMs, this.#withdrawn);
      standing = await this.#refresh();
      // The other run may have been this same post. One that only repeats another stays a repeat.
      if (wish === "ask" || wish === "edit")
        this.#wish = wishOf({ ...post, regenerate: "no" }, prompt, standing);
      // The run that it waited for was its own, and has been stopped since.
      if (this.#wish === "go_on" && standing.own?.isStopped) return;
    }
  }

  async #refresh(): Promise<Standing> {
    await this.#follower.refresh();
    return this.#standing();
  }

  async #standing(): Promise<Standing> {
    const { promptId } = this.post;
    const newest = await this.#follower.exchange();
    return { newest, own: newest?.promptId === promptId ? newest : await this.#follower.exchange(promptId) };
  }

  /** Gives `false` if another run got in first, and it is worth trying again. */
  async #run(fields: RunFields, isPatient: boolean): Promise<boolean> {
    const given: ConversationOptions = omit(this.options, ...CHAT_ONLY);
    const { left } = this.outlet;
    const saveDrafts = this.#outlivesPage ? () => left.aborted : undefined;
    // The run starts from the very entries that the post was judged against, so it conflicts with any later one.
    const events = streamConversation({ ...given, ...fields, saveDrafts, follower: this.#follower });
    let leaving: Promise<unknown> | undefined;
    const unwatch = onAbort(this.#withdrawn, () => {
      leaving = events.return?.().catch((error: unknown) => notify(this.options.onError, error));
    });
    try {
      for await (const event of events) {
        this.#hasRun ||= event.type === "step_start" || event.type === "tool_call";
        if (!left.aborted) await this.#draw(event);
        // A page that has lost its network looks like a slow one, and must not hold up a run that outlives it.
        if (!this.#outlivesPage) await this.outlet.hasRoom();
      }
      return true;
    } catch (error) {
      const wasOvertaken = error instanceof ConversationError && error.code === "conflict" && !this.#hasRun;
      if (wasOvertaken && isPatient) return false;
      throw error;
    } finally {
      unwatch();
      await leaving;
    }
  }

  async #draw(event: ConversationEvent): Promise<void> {
    const reconciler = this.#reconciler;
    const permissions = this.#permissions;
    switch (event.type) {
      // Before each of these the run has recorded all that came earlier.
      case "step_start":
      case "tool_call": {
        // A reply's first call brings in all the others.
        const isDrawn = event.type === "tool_call" && reconciler.call(event.toolUseId)?.input;
        if (!isDrawn) await this.#match();
        return;
      }
      case "text":
        return reconciler.addText("text", event.delta);
      case "reasoning":
        return permissions.seesReasoning ? reconciler.addText("reasoning", event.delta) : undefined;
      case "tool_input":
        return reconciler.addInput(
          event.toolUseId,
          event.name,
          permissions.sees(event.name) ? event.delta : undefined,
        );
      case "retry":
        return reconciler.discardLive();
      case "tool_progress": {
        const call = reconciler.call(event.toolUseId);
        if (!call || isSettled(call)) return;
        const data = showProgress(call.name, event.data, permissions);
        return data === undefined ? undefined : reconciler.progress(call, data);
      }
      case "tool_result":
        return reconciler.addResult(event.toolUseId, showResult(event.name, event, permissions));
      case "end":
        this.#wasBlocked = event.result.status === "blocked";
        return;
      default:
        return;
    }
  }

  /** Brings the drawing up to the conversation. */
  async #match(): Promise<ShownExchange | undefined> {
    const stored = await this.#follower.exchange(this.post.promptId);
    // Once the question is there, the exchange before it changes no more.
    if (!this.#reconciler.hasBegun && stored) await this.#updatePrevious();
    const exchange = stored && this.#show(stored);
    if (exchange) this.#reconciler.match(exchange);
    return exchange;
  }

  /** A message that was turned away has no answer, and the one to its earlier wording is not that. */
  async #matchAtEnd(hasFailed: boolean): Promise<ShownExchange | undefined> {
    if (this.#wish === "go_on" || this.#wish === "regenerate") return this.#match();
    const hasNotStarted = hasFailed && !this.#hasRun;
    if (!hasNotStarted && wishOf(this.post, this.prompt, await this.#standing()) !== "edit")
      return this.#match();
    // The answers that came with it may have counted.
    await this.#updatePrevious();
    return undefined;
  }

  async #updatePrevious(): Promise<void> {
    if (!this.encoder.updatePrevious || this.#previousId === undefined) return;
    const previous = await this.#follower.exchange(this.#previousId);
    if (previous) this.encoder.updatePrevious(this.#show(previous));
  }
}
