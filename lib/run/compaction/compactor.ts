import { tokenScaleOf, type Traits } from "../../bedrock/families/families.js";
import type { Model } from "../../bedrock/model.js";
import { fixedTokensOf } from "../../support/converse/usage.js";
import { idAfter, indexOfId, tokensOfView, type View } from "../../view/blocks.js";
import { filesToCompact } from "../../view/file-limits.js";
import { GUESS_MS, type Less, type Omission } from "../../view/omissions.js";
import { shrink } from "../../view/shrink.js";
import { view } from "../../view/view.js";
import type { Plan } from "../hooks.js";
import type { CompactOptions } from "../options.js";
import type { Run } from "../run.js";
import { firstModelOf, type Asking } from "../step/models.js";
import { budgetFor } from "./budget.js";
import { summarise } from "./summarise.js";

const SHARE_OF_WINDOW = 0.85;
/** After so many overflows in one step, the model call shrinks its request by itself. */
const MAX_OVERFLOWS = 2;

/** The size of a request in the model's tokens, and how many of those an estimated one is. */
interface Size {
  tokens: number;
  scale: number;
}

/** Keeps one step's request inside the model's context. What it gives up, it gives up for every later step too. */
export class Compactor {
  readonly #options: CompactOptions | undefined;
  readonly #model: Model;
  #fixedTokens: number | undefined;
  #overflows = 0;
  /** What went with no summary. It is kept only if the step is answered, and only for a while. */
  #guesses: Omission[] = [];

  constructor(
    private readonly run: Run,
    /** The step's, with the messages that are left. */
    public plan: Plan,
    private readonly spend: Asking["spend"],
  ) {
    const { compact = run.options.recover !== false } = run.options;
    this.#options = compact === true ? {} : compact || undefined;
    this.#model = firstModelOf(run, plan);
  }

  /** It cannot if there is nothing but a question and its newest step. */
  get mayCureOverflow(): boolean {
    const { messages = [] } = this.plan.request;
    return this.#options !== undefined && this.#overflows < MAX_OVERFLOWS && messages.length > 1;
  }

  /** The estimate for the plan's tools and `system`. */
  get fixedTokens(): number {
    return (this.#fixedTokens ??= fixedTokensOf(this.plan.request));
  }

  async makeRoom(): Promise<void> {
    if (!this.#options) return;
    const blocks = this.#blocks;
    const hasModelHook = this.run.middleware.some((layer) => layer.model);
    // With no hook left to change them in place, the model call need not align a `plan` hook's messages again.
    if (!hasModelHook) this.run.hookMessages.handOut(blocks, this.plan.request.messages);

    const { window, maxFiles } = this.#traits;
    const { atTokens = SHARE_OF_WINDOW * window } = this.#options;
    const files = filesToCompact(blocks, maxFiles);
    const reported = this.#reportedSizeOf(blocks);
    if ((reported ?? Infinity) <= atTokens && files.length === 0) return;

    const size = this.#sizeOf(blocks);
    // A `model` hook, such as `trimHistory`, may send far less. Only Bedrock's count shows that it does not.
    const isUnsure = !this.#options.atTokens && !reported && hasModelHook;
    if (size.tokens > atTokens && !isUnsure)
      await this.#compact(blocks, size, atTokens, { fits: size.tokens < window, files });
    else this.#apply(blocks, size, files);
  }

  /** The limit is unknown, but under the size that was refused. */
  async cureOverflow(): Promise<void> {
    const blocks = this.#blocks;
    const size = this.#sizeOf(blocks);
    const atTokens = Math.min(
      this.#options?.atTokens ?? Infinity,
      SHARE_OF_WINDOW * this.#traits.window,
      size.tokens * SHARE_OF_WINDOW,
    );
    const before = this.plan;
    await this.#compact(blocks, size, atTokens, { fits: false, files: [] });
    this.#overflows = this.plan === before ? MAX_OVERFLOWS : this.#overflows + 1;
  }

  keepGuesses(): void {
    this.run.journal.omit(this.#guesses);
  }

  get #blocks(): View {
    return this.run.hookMessages.takeBack(this.plan.request.messages);
  }

  get #omissions(): Omission[] {
    return this.#model.omissionsAmong(this.run.journal.conversation.omissions);
  }

  get #traits(): Traits {
    return this.#model.traitsUnder(this.#omissions);
  }

  /** What Bedrock counted of the last request and an estimate of what is newer, unless the model or the prefix has changed. */
  #reportedSizeOf(blocks: View): number | undefined {
    const { modelId, until, tokens, fixedTokens } = this.run.journal.conversation.lastSent ?? {};
    const isSame = modelId === this.#model.choice.modelId && fixedTokens === this.fixedTokens;
    if (!isSame || !until || !tokens || this.#guesses.length > 0) return undefined;
    return tokens + tokenScaleOf(this.#model.traits) * tokensOfView(blocks.slice(indexOfId(blocks, until)));
  }

  #sizeOf(blocks: View): Size {
    const estimate = this.fixedTokens + tokensOfView(view(blocks, this.#omissions));
    const tokens = this.#reportedSizeOf(blocks) ?? tokenScaleOf(this.#model.traits) * estimate;
    return { tokens, scale: tokens / estimate };
  }

  async #compact(
    blocks: View,
    size: Size,
    atTokens: number,
    { fits, files }: { fits: boolean; files: Less[] },
  ) {
    const budget = budgetFor(blocks, {
      atTokens,
      keepTokens: this.#options?.keepTokens,
      fixed: this.fixedTokens,
      scale: size.scale,
      usualScale: tokenScaleOf(this.#model.traits),
    });
    if (!budget) return this.#apply(blocks, size, files);
    const inNotes = shrink(blocks, budget);
    if (inNotes.every(({ form }) => form !== "nothing"))
      return this.#apply(blocks, size, [...files, ...inNotes]);

    const { summary, failure } = await summarise(this.run, this.plan, this.spend, {
      ...this.#options,
      live: fits ? blocks : undefined,
      older: blocks.slice(0, indexOfId(blocks, budget.keptFrom)),
      tokens: budget.summaryTokens * size.scale,
      pieceTokens: budget.target,
    });
    if (summary) return this.#apply(blocks, size, [...files, ...shrink(blocks, { ...budget, summary })]);
    const message = `No summary was made, since ${failure}. Older steps were left out in its place.`;
    this.run.warn({ code: "compaction_failed", message });
    const until = Date.now() + GUESS_MS;
    const less = [...files, ...shrink(blocks, { ...budget, keptFrom: undefined })];
    this.#apply(
      blocks,
      size,
      less.map((what) => ({ ...what, until })),
    );
  }

  #apply(blocks: View, size: Size, less: Less[]): void {
    if (less.length === 0) return;
    const { journal, hookMessages, warn, emit } = this.run;
    const omissions = less.map((what): Omission => ({ ...what, why: "compacted", since: idAfter(blocks) }));
    // What builds on a guess is one too.
    const until = omissions[0]?.until ?? this.#guesses[0]?.until;
    if (until) this.#guesses.push(...omissions.map((omission) => ({ ...omission, until })));
    else journal.omit(omissions);

    const left = view(blocks, omissions, warn);
    const { request } = this.plan;
    this.plan = { ...this.plan, request: { ...request, messages: hookMessages.handOut(left) } };
    const summary = omissions.find((omission) => omission.summary)?.summary;
    const tokensAfter = Math.round(size.scale * (this.fixedTokens + tokensOfView(left)));
    emit({
      type: "compaction",
      tokensBefore: Math.round(size.tokens),
      tokensAfter,
      ...(summary && { summary }),
    });
  }
}
