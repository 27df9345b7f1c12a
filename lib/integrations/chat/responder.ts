import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import {
  streamConversation,
  type ConversationEvent,
  type ConversationOptions,
  type Transcript,
} from "../../index.js";
import { onAbort, sleep } from "../../support/abort.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { notify, omit } from "../../support/values.js";
import { CHAT_ONLY, permissionsOf, type ChatOptions, type Permissions } from "./options.js";
import type { Outlet } from "./event-stream.js";
import { runFor, wishOf, type RunFields, type Wish } from "./next-move.js";
import type { Post } from "./post.js";
import { showProgress } from "./progress.js";
import { Reconciler, type Encoder } from "./reconciler.js";
import { StoreView } from "./store-view.js";
import { isSettled, showExchange, showResult, type ShownExchange } from "./visibility.js";

/** How long a post waits for another run: for one that was just stopped, or for the one whose work it repeats. */
const PATIENCE_MS = { change: 1000, repeat: 10_000 };
const POLL_MS = { first: 50, longest: 1000 };

/** Answers one post: it runs what the post may ask for, and draws the exchange as it goes. */
export class Responder {
  readonly #permissions: Permissions;
  readonly #view: StoreView;
  readonly #reconciler: Reconciler;
  #matched: Transcript | undefined;
  #wish: Wish | undefined;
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
    this.#view = new StoreView(options.store, options.conversationId);
    this.#reconciler = new Reconciler(encoder, post.drawnSteps);
  }

  async respond(): Promise<void> {
    let errorCode: string | undefined;
    try {
      await this.#runWhenFree();
    } catch (error) {
      errorCode = error instanceof ConversationError ? error.code : "internal";
      notify(this.options.onError, error);
    }
    if (this.outlet.left.aborted) return;

    // A message that was turned away has no answer, and the one to its earlier wording is not that.
    const isKnown = this.#wish === "go_on" || this.#wish === "regenerate";
    const isUndone = () =>
      this.#view.current().then(
        (now) => wishOf(this.post, this.prompt, now) === "edit",
        () => false,
      );
    const isTurnedAway = !isKnown && ((errorCode !== undefined && !this.#hasRun) || (await isUndone()));
    const chat = isTurnedAway ? [] : await this.#match().catch(() => []);
    const stored = chat.findLast(({ promptId }) => promptId === this.post.promptId);
    this.encoder.endText();
    this.encoder.finish({
      chat: stored ? chat : [],
      state: stored?.state ?? (this.#wasBlocked ? "blocked" : "unfinished"),
      errorCode,
    });
  }

  async #runWhenFree(): Promise<void> {
    const { post, prompt, outlet } = this;
    const startedAt = performance.now();
    let transcript = await this.#view.refresh();
    this.#wish = wishOf(post, prompt, transcript);

    for (let pollMs = POLL_MS.first; !outlet.left.aborted; pollMs = Math.min(2 * pollMs, POLL_MS.longest)) {
      const wish: Wish = this.#wish;
      const isPatient = performance.now() - startedAt < PATIENCE_MS[wish === "go_on" ? "repeat" : "change"];
      if (transcript.state !== "running" || !isPatient) {
        const fields = runFor(wish, post, prompt, transcript, this.#permissions);
        if (!fields) return;
        const isForPost = (fields.regenerate ?? fields.promptId) === post.promptId;
        if ((await this.#run(fields, isPatient)) && isForPost) return;
      }
      await sleep(pollMs, outlet.left);
      transcript = await this.#view.refresh();
      // The other run may have been this same post. One that only repeats another stays a repeat.
      if (wish === "ask" || wish === "edit")
        this.#wish = wishOf({ ...post, regenerate: "no" }, prompt, transcript);
    }
  }

  /** Gives `false` if another run got in first, and it is worth trying again. */
  async #run(fields: RunFields, isPatient: boolean): Promise<boolean> {
    const given: ConversationOptions = omit(this.options, ...CHAT_ONLY);
    const events = streamConversation({ ...given, ...fields, store: this.#view });
    let leaving: Promise<unknown> | undefined;
    const unwatch = onAbort(this.outlet.left, () => {
      leaving = events.return?.().catch((error: unknown) => notify(this.options.onError, error));
    });
    try {
      for await (const event of events) {
        await this.#draw(event);
        await this.outlet.hasRoom();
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
      // Before each of these the run has saved all that came earlier.
      case "step_start":
      case "tool_call":
        this.#hasRun = true;
        if ((await this.#view.current()) !== this.#matched) await this.#match();
        return;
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
        const isShown = call && !isSettled(call) && permissions.sees(call.name);
        const data = isShown ? showProgress(event.data, permissions) : undefined;
        return call && data !== undefined ? this.encoder.progress(call, data) : undefined;
      }
      case "tool_result":
        return reconciler.updateCall(event.toolUseId, showResult(event.name, event, permissions));
      case "end":
        this.#wasBlocked = event.result.status === "blocked";
        return;
      default:
        return;
    }
  }

  /** Brings the drawing up to the store, and gives the whole chat. */
  async #match(): Promise<ShownExchange[]> {
    const transcript = await this.#view.current();
    const chat = transcript.exchanges.map((exchange) => showExchange(exchange, this.#permissions));
    const index = chat.findLastIndex(({ promptId }) => promptId === this.post.promptId);
    if (index >= 0) this.#reconciler.match(chat.slice(0, index + 1));
    this.#matched = transcript;
    return chat;
  }
}
