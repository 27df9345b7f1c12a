import { isDeepStrictEqual } from "node:util";
import { blocksOf, type AnyBlock } from "../../support/converse/blocks.js";
import { askedIn, idAfter, tokensOfView, type View } from "../../view/blocks.js";
import { GUESS_MS, type Less, type Omission } from "../../view/omissions.js";
import { shrink, tokensOfQuestions, withoutFirstQuestion } from "../../view/shrink.js";
import { buildRequest, type Outgoing, type Wanted } from "../build-request.js";
import type { Model } from "../model.js";
import { wordingOf, type Failure } from "./failures.js";
import { namesSetting, PLAINER_FORMS } from "./plainer-forms.js";
import { without, type Remedy } from "./remedies.js";
import type { Refusal } from "./table.js";

const MAX_EXTRA_REQUESTS = 8;
/** A row that has failed twice is peeling off one block at a time. */
const MAX_USES_OF_A_ROW = 2;
/** The smallest context on Bedrock has about this many. */
const MIN_TOKENS_OF_AN_OVERFLOW = 4000;

/** Something that a request gave up, and for whom that should hold. */
export interface Finding {
  omission: Omission;
  lasts: Remedy["lasts"];
}

/** Finds, for one model call, what its request must give up for Bedrock to accept it. */
export class Recovery {
  findings: Finding[] = [];
  #requestsLeft = MAX_EXTRA_REQUESTS;
  #nextForm = 0;
  #overflows = 0;
  #hasTriedPoints = false;
  #beforePointsWent: Finding[] | undefined;
  /** The refusal that no row cured, and what had been given up by then. */
  #unknown: { error: unknown; failure: Failure; findings: Finding[]; named: View } | undefined;
  readonly #rowUses = new Map<Refusal, number>();

  constructor(
    private readonly wanted: Wanted,
    private readonly model: Model,
    /** What may be used beside the table. */
    private readonly may: { simplify: boolean; shrink: boolean },
  ) {}

  /** If every plainer form is refused too, this is the one to report. */
  get firstRefusal(): { error: unknown; failure: Failure } | undefined {
    return this.#unknown;
  }

  outgoing(findings = this.findings): Outgoing {
    return buildRequest(
      this.wanted,
      this.model,
      findings.map(({ omission }) => omission),
    );
  }

  /** Gives up something more. `false` if nothing is left that would change the request. */
  tryAgain(error: unknown, failure: Failure, refused: Outgoing): boolean {
    if (this.#requestsLeft-- <= 0) return false;
    if (failure.code === "context_overflow") return this.may.shrink && this.#shrink(refused);
    if (this.#byRow(error, failure, refused)) return true;
    const isFirstUnknown = !failure.refusal && !this.#unknown;
    if (
      failure.code !== "invalid_request" ||
      (isFirstUnknown && namesSetting(wordingOf(error), this.wanted.request))
    )
      return false;
    return this.#withoutDefaultPoints(failure, refused) || this.#byPlainerForm(error, failure, refused);
  }

  /** The caller did not ask for them, so they must never be why a run fails. If this does not help, they come back. */
  #withoutDefaultPoints({ refusal }: Failure, refused: Outgoing): boolean {
    if (this.#beforePointsWent) this.findings = this.#beforePointsWent;
    this.#beforePointsWent = undefined;
    if (!refused.hasDefaultPoints || refusal?.remedies || this.#unknown || this.#hasTriedPoints) return false;
    this.#hasTriedPoints = true;
    this.#beforePointsWent = this.findings;
    this.#requestsLeft++;
    return this.#take([without({ cache: false })], guess(), refused);
  }

  #byRow(error: unknown, { refusal, code }: Failure, refused: Outgoing): boolean {
    const uses = (refusal && this.#rowUses.get(refusal)) ?? 0;
    const reserve = this.may.simplify && code === "invalid_request" ? lastResortsFor(refused) : 0;
    if (!refusal || uses >= MAX_USES_OF_A_ROW || this.#requestsLeft < reserve) return false;
    this.#rowUses.set(refusal, uses + 1);

    const words = wordingOf(error);
    const isAsked = askedIn(refused.shown);
    const seen = {
      blocks: refused.shown.filter((item) => !isAsked(item)),
      named: namedIn(words, refused).blocks,
      words,
    };
    return (refusal.remedies ?? []).some(({ givesUp, lasts }) =>
      this.#take(givesUp(seen), { why: "refused" }, refused, lasts),
    );
  }

  #byPlainerForm(error: unknown, failure: Failure, last: Outgoing): boolean {
    const words = wordingOf(error);
    if (!this.may.simplify) return false;
    const refused = this.outgoing();
    const unknown = (this.#unknown ??= {
      error,
      failure,
      findings: this.findings,
      named: namedIn(words, last).turn,
    });
    // If going without the cache did not help, the next run need not.
    this.findings = this.findings.map((finding) =>
      finding.omission.why === "unknown" && finding.omission.traits?.cache === false
        ? { ...finding, lasts: "run" }
        : finding,
    );

    while (this.#nextForm < PLAINER_FORMS.length) {
      // Short of requests, it goes straight to the plainest form.
      const count = this.#requestsLeft >= lastResortsFor(refused) ? 1 : PLAINER_FORMS.length;
      const forms = PLAINER_FORMS.slice(this.#nextForm, (this.#nextForm += count));
      if (
        this.#take(
          forms.flatMap((form) => form(refused.shown, unknown.named)),
          guess(),
          refused,
        )
      )
        return true;
    }

    // A long request that is refused at its plainest may be an overflow in words that no row has.
    const isLong =
      tokensOfView(refused.shown) - tokensOfQuestions(refused.shown) >= MIN_TOKENS_OF_AN_OVERFLOW;
    const hasRequests = this.#requestsLeft + 1 >= lastResortsFor(refused);
    if (
      isLong &&
      hasRequests &&
      this.#take(shrunkTo(1 / 4, refused), { ...guess(), why: "tooLong" }, refused)
    )
      return true;

    this.#requestsLeft = 0;
    this.findings = unknown.findings;
    return refused.stream && this.#take([without({ streams: false })], guess(), refused);
  }

  /** The first cuts are gentle, and the later ones must get there within the requests that are left. */
  #shrink(refused: Outgoing): boolean {
    const isGentle = ++this.#overflows <= 3 && this.#requestsLeft > 4;
    const shares = this.#requestsLeft <= 1 ? [0] : isGentle ? [1 / 2, 1 / 4, 0] : [1 / 4, 0];
    const isShrunk = shares.some((share) =>
      this.#take(shrunkTo(share, refused), { why: "tooLong" }, refused),
    );
    if (isShrunk && this.#requestsLeft > 0) return true;
    // Beside the next question, the first one may fit again.
    return this.#take(withoutFirstQuestion(refused.shown), { why: "tooLong" }, refused, "run") || isShrunk;
  }

  /** Keeps the omissions only if they change the request. */
  #take(
    less: Less[],
    cause: Pick<Omission, "why" | "until">,
    refused: Outgoing,
    lasts: Remedy["lasts"] = "conversation",
  ): boolean {
    const place = { since: idAfter(this.wanted.blocks), modelId: this.model.choice.modelId };
    const added = less.map((what): Finding => {
      // A block that a hook has added may be another one in the next run.
      const isHooks = what.form === "plain" && Math.ceil(what.from) >= (what.to ?? Math.floor(what.from) + 1);
      return { omission: { ...what, ...place, ...cause }, lasts: isHooks ? "run" : lasts };
    });
    const { request, stream } = this.outgoing([...this.findings, ...added]);
    if (stream === refused.stream && isDeepStrictEqual(request, refused.request)) return false;
    this.findings = [...this.findings, ...added];
    return true;
  }
}

function guess() {
  return { why: "unknown", until: Date.now() + GUESS_MS } as const;
}

/** The limit is unknown, so it aims to keep a share of all but the first and the newest question. */
function shrunkTo(share: number, { shown }: Outgoing): Omission[] {
  const questions = tokensOfQuestions(shown);
  const rest = tokensOfView(shown) - questions;
  return shrink(shown, { target: questions + share * rest, limit: questions + 1.5 * share * rest });
}

/** The plainest form, and the unstreamed request. The table always leaves room for these. */
function lastResortsFor({ stream }: Outgoing): number {
  return stream ? 2 : 1;
}

/** What a path such as `messages.2.content.0.toolResult.content.1` points at in the refused request. */
function namedIn(words: string, { request, turns }: Outgoing): { turn: View; blocks: AnyBlock[] } {
  const [, message, position, inner] =
    /messages[./](\d+)(?:[./]content[./](\d+)(?:\D{1,30}content[./](\d+))?)?/.exec(words) ?? [];
  const block = blocksOf(request.messages?.[Number(message)])[Number(position)];
  const parts = block?.toolResult?.content ?? (block ? [block] : []);
  const part = parts[Number(inner)];
  const turn = turns.flatMap(({ blocks, messages }) => messages.map(() => blocks))[Number(message)];
  return { turn: turn ?? [], blocks: part ? [part] : parts };
}
