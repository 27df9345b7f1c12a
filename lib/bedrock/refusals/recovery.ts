import { isDeepStrictEqual } from "node:util";
import type { ContentBlock, ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, payloadOf } from "../../support/converse/blocks.js";
import type { Treatments } from "../../view/omissions.js";
import { omit } from "../../support/values.js";
import { wordingOf, type Failure } from "./failures.js";
import type { Traits } from "../families/families.js";
import type { Item } from "../../view/blocks.js";
import type { ModelFit, Outgoing, Terms } from "../build-request.js";
import { Shortening } from "../../view/shrink.js";
import { namesSetting } from "./named-settings.js";
import type { Refusal } from "./row.js";
import type { Remedy } from "./remedies.js";
import { FORMS, withoutExtras, type Concessions } from "./plainer-forms.js";

const MAX_EXTRA_REQUESTS = 8;
/** A row that has failed twice is peeling off one block at a time. */
const MAX_USES_OF_A_ROW = 2;
/** The smallest context on Bedrock has about this many. */
const MIN_TOKENS_OF_AN_OVERFLOW = 4000;

/** One thing that was given up, and how long that should last. */
export interface Attempt extends Concessions {
  lasts: Remedy["lasts"];
  cause: "row" | "form" | "extras" | "old turns" | "new results";
}

/** Finds, for one model call, what its request must give up for Bedrock to accept it. */
export class Recovery {
  #attempts: Attempt[] = [];
  #terms: Terms;
  #requestsLeft = MAX_EXTRA_REQUESTS;
  #nextForm = 0;
  #overflows = 0;
  #isExhausted = false;
  #items: Item[] | undefined;
  /** The refusal that no row cured, and what had been given up by then. */
  #wayOut: { error: unknown; failure: Failure; attempts: Attempt[]; named: number | undefined } | undefined;
  readonly #rowUses = new Map<Refusal, number>();

  constructor(
    private readonly request: ConverseRequest,
    private readonly fit: ModelFit,
    private readonly firstTerms: Terms,
    /** Whether the way out and the cure for an overflow may be used, beside the table. */
    private readonly mayRecover: boolean,
  ) {
    this.#terms = firstTerms;
  }

  get terms(): Terms {
    return this.#terms;
  }

  /** If every plainer form is refused too, this is the one to report. */
  get firstRefusal(): { error: unknown; failure: Failure } | undefined {
    return this.#wayOut;
  }

  /** What the accepted request gave up. What was probably not needed lasts only for this run. */
  get attempts(): Attempt[] {
    const lastCause = this.#attempts.at(-1)?.cause;
    const isNeedless = ({ cause }: Attempt) =>
      (cause === "old turns" && lastCause === "new results") ||
      (cause === "extras" && lastCause !== "extras");
    return this.#attempts.map((attempt) => (isNeedless(attempt) ? { ...attempt, lasts: "run" } : attempt));
  }

  /** Gives up something more. `false` if nothing is left that would change the request. */
  tryAgain(error: unknown, failure: Failure, refused: Outgoing): boolean {
    if (this.#requestsLeft === 0 || this.#isExhausted) return false;
    const isChanged =
      failure.code === "context_overflow"
        ? this.#shorten(refused)
        : this.#byRow(error, failure, refused) || this.#byForm(error, failure, refused);
    if (isChanged) this.#requestsLeft--;
    return isChanged;
  }

  #byRow(error: unknown, { refusal, code }: Failure, refused: Outgoing): boolean {
    const uses = (refusal && this.#rowUses.get(refusal)) ?? 0;
    const reserve = this.mayRecover && code === "invalid_request" ? lastResortsFor(refused) : 0;
    if (!refusal || uses >= MAX_USES_OF_A_ROW || this.#requestsLeft <= reserve) return false;
    this.#rowUses.set(refusal, uses + 1);

    const words = wordingOf(error);
    const isSent = ({ key, age }: Item) => age !== "question" && !this.#terms.blocks[key];
    const items = this.#allItems()
      .filter(isSent)
      .map((item) => ({ ...item, inner: item.inner.filter(isSent) }));
    const named = new Set(namedIn(words, refused).blocks.map(payloadOf));
    for (const { givesUp, lasts } of refusal.remedies ?? []) {
      if (this.#take([{ ...givesUp({ items, named, words }), lasts, cause: "row" }], refused)) return true;
    }
    return false;
  }

  #byForm(error: unknown, failure: Failure, refused: Outgoing): boolean {
    if (!this.mayRecover || failure.code !== "invalid_request") return false;
    if (!failure.refusal && !this.#wayOut && namesSetting(wordingOf(error), this.request)) return false;
    this.#wayOut ??= {
      error,
      failure,
      attempts: this.#attempts,
      named: namedIn(wordingOf(error), refused).message,
    };

    while (this.#nextForm < FORMS.length) {
      // Short of requests, it goes straight to the plainest form.
      const count = this.#requestsLeft > lastResortsFor(refused) ? 1 : FORMS.length;
      const forms = FORMS.slice(this.#nextForm, this.#nextForm + count);
      this.#nextForm += count;
      const attempts = forms.map((form): Attempt => {
        const cause = form === withoutExtras ? "extras" : "form";
        return { ...form(this.#allItems(), this.#wayOut?.named), lasts: "conversation", cause };
      });
      if (this.#take(attempts, refused)) return true;
    }

    if (this.#requestsLeft >= lastResortsFor(refused) && this.#shortenOnAGuess(refused)) return true;

    this.#isExhausted = true;
    if (!refused.stream) return false;
    this.#attempts = this.#wayOut.attempts;
    return this.#take([{ traits: { streams: false }, lasts: "conversation", cause: "form" }], refused);
  }

  #shorten(refused: Outgoing): boolean {
    if (!this.mayRecover) return false;
    // The first cuts are gentle, and the later ones must get there within the requests that are left.
    const isGentle = ++this.#overflows <= 3 && this.#requestsLeft > 4;
    const keptShare = this.#requestsLeft === 1 ? 0 : isGentle ? 1 / 2 : 1 / 4;
    const shortening = () => new Shortening(this.#allItems(), this.#terms.blocks, keptShare);
    return (
      this.#take(
        [{ blocks: shortening().ofOldTurns(), lasts: "conversation", cause: "old turns" }],
        refused,
      ) ||
      this.#take(
        [{ blocks: shortening().ofNewResults(), lasts: "conversation", cause: "new results" }],
        refused,
      )
    );
  }

  /** A long request that is refused at its plainest may be an overflow in words that no row has. */
  #shortenOnAGuess(refused: Outgoing): boolean {
    const shortening = new Shortening(this.#allItems(), this.#terms.blocks, 1 / 4);
    const { old, fresh } = shortening.tokens;
    if (old + fresh < MIN_TOKENS_OF_AN_OVERFLOW) return false;
    const attempt: Attempt =
      old > fresh
        ? { blocks: shortening.ofOldTurns(), lasts: "conversation", cause: "old turns" }
        : { blocks: shortening.ofNewResults(), lasts: "conversation", cause: "new results" };
    return this.#take([attempt], refused);
  }

  /** Keeps the attempts only if they change the request. */
  #take(added: Attempt[], refused: Outgoing): boolean {
    const { request, stream } = this.fit.outgoing(
      this.request,
      withConcessions(this.firstTerms, [...this.#attempts, ...added]),
    );
    if (stream === refused.stream && isDeepStrictEqual(request, refused.request)) return false;
    const changesMessages = added.some(({ blocks = {} }) => Object.keys(blocks).length > 0);
    this.#attempts = [
      ...this.#attempts,
      ...added.map((attempt) => (changesMessages ? this.#withStaleReasoning(attempt) : attempt)),
    ];
    this.#terms = withConcessions(this.firstTerms, this.#attempts);
    return true;
  }

  /** Where a signature holds only while all before it is unchanged, sending it on would cost one more refusal. */
  #withStaleReasoning(attempt: Attempt): Attempt {
    if (!this.#terms.traits.bindsReasoning) return attempt;
    const reasoning = this.#allItems().filter(
      ({ key, block }) => block.reasoningContent && !this.#terms.blocks[key],
    );
    const stale: Treatments = Object.fromEntries(reasoning.map(({ key }) => [key, "stale"]));
    return { ...attempt, blocks: { ...stale, ...attempt.blocks } };
  }

  #allItems(): Item[] {
    this.#items ??= this.fit.itemsOf(this.request);
    return this.#items;
  }
}

export function withConcessions(terms: Terms, concessions: Concessions[]): Terms {
  return concessions.reduce<Terms>(
    (sum, { traits = {}, blocks }) => ({
      traits: narrowed(sum.traits, traits),
      blocks: { ...sum.blocks, ...blocks },
    }),
    terms,
  );
}

/** A concession only ever takes away, so that they come to an end. */
function narrowed(traits: Traits, change: Partial<Traits>): Traits {
  const atTheirLeast = (["image", "document", "video"] as const).filter((kind) => traits[kind] === "none");
  return { ...traits, ...omit(change, ...atTheirLeast) };
}

/** The plainest form, and the unstreamed request. The table always leaves room for these. */
function lastResortsFor({ stream }: Outgoing): number {
  return stream ? 2 : 1;
}

/** What a path such as `messages.2.content.0.toolResult.content.1` points at in the refused request. */
function namedIn(
  words: string,
  { request, sources }: Outgoing,
): { message: number | undefined; blocks: ContentBlock[] } {
  const [, message, position, inner] =
    /messages[./](\d+)(?:[./]content[./](\d+)(?:\D{1,30}content[./](\d+))?)?/.exec(words) ?? [];
  const block = blocksOf(request.messages?.[Number(message)])[Number(position)];
  const parts = (block?.toolResult?.content ?? (block ? [block] : [])) as ContentBlock[];
  const part = parts[Number(inner)];
  return { message: sources[Number(message)], blocks: part ? [part] : parts };
}
