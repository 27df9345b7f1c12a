// Shows a page an answer that some other process may be writing. It only reads.
import { followConversation, loadTranscript, type Exchange, type Follower } from "../../index.js";
import { sleep } from "../../support/abort.js";
import { notify } from "../../support/values.js";
import { errorCodeOf, type Encoder } from "./encoder.js";
import type { Outlet } from "./event-stream.js";
import { withInnerCalls } from "./inner-calls.js";
import { permissionsOf, type ResumeChatOptions } from "./options.js";
import { Reconciler } from "./reconciler.js";
import { exchangeShower } from "./visibility.js";

const POLL_MS = { whatIsNew: 1000, wholeLog: 5000 };

export class Replay {
  readonly #follower: Follower;

  constructor(private readonly options: ResumeChatOptions) {
    this.#follower = followConversation(options.store, options.conversationId);
  }

  /** The newest exchange, unless replaying it would do harm. */
  async find(): Promise<Exchange | undefined> {
    // Every page that loads asks for this, and only one that has a run to follow needs the whole chat.
    const { state, exchanges } = await loadTranscript(this.options.store, this.options.conversationId, {
      last: 1,
    });
    const newest = state === "running" ? await this.#follower.exchange() : exchanges[0];
    if (!newest) return undefined;
    // A page that lacks the question would put its answer under another.
    const isOnPage = (this.options.newestId ?? newest.promptId) === newest.promptId;
    return isOnPage && !waitsForResult(newest) ? newest : undefined;
  }

  /** Draws the exchange from its start, and then follows it for as long as a run is at work on it. */
  async play(first: Exchange, encoder: Encoder, outlet: Outlet): Promise<void> {
    const show = exchangeShower(permissionsOf(this.options), { showsDrafts: true });
    const reconciler = new Reconciler(encoder);
    let exchange: Exchange | undefined = first;
    let errorCode: string | undefined;
    try {
      reconciler.match(show(first));
      while (exchange && (await this.#isAtWorkOn(exchange))) {
        await outlet.hasRoom();
        await sleep(this.#follower.ignoresRanges ? POLL_MS.wholeLog : POLL_MS.whatIsNew, outlet.left);
        if (outlet.left.aborted) return;
        exchange = await this.#readAgain(exchange);
        if (exchange) reconciler.match(show(exchange));
      }
    } catch (error) {
      errorCode = errorCodeOf(error);
      notify(this.options.onError, error);
    }
    encoder.endText();
    await encoder.finish({
      exchange: exchange && show(exchange),
      state: exchange?.state ?? "unfinished",
      errorCode,
    });
  }

  /** An answer is not the end while the run holds its lease, since it may yet be steered. */
  async #isAtWorkOn({ promptId }: Exchange): Promise<boolean> {
    return this.#follower.state === "running" && (await this.#follower.exchange())?.promptId === promptId;
  }

  /** Nothing if the question has been withdrawn, or if an edit has taken its id. */
  async #readAgain({ promptId, at }: Exchange): Promise<Exchange | undefined> {
    await this.#follower.refresh();
    const exchange = await this.#follower.exchange(promptId);
    return exchange?.at === at ? exchange : undefined;
  }
}

/** A client acts on a replay as on a new stream, so it would answer such a call again. */
function waitsForResult({ replies }: Exchange): boolean {
  return replies
    .slice(-1)
    .flatMap(withInnerCalls)
    .some(({ waitsFor }) => waitsFor === "result");
}
