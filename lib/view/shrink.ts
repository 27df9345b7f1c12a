import type { Part } from "../history/parts.js";
import { fairShare, SHORT_RESULT_CHARS, textOfResult } from "../support/converse/result-text.js";
import { tokensOfJson } from "../support/converse/token-estimate.js";
import { ROOM_FOR_NOTICE } from "../support/cut-text.js";
import {
  askedIn,
  filesIn,
  idAfter,
  indexOfId,
  isWords,
  rangesOf,
  tokensOfView,
  turnsOf,
  withoutFile,
  type View,
  type ViewBlock,
} from "./blocks.js";
import { inForm } from "./forms.js";
import type { Less, Omission } from "./omissions.js";
import { briefInput } from "./placeholders.js";
import { view } from "./view.js";

/** The note of the calls that ran may take a quarter of the target, up to this. */
const MAX_NOTE_CHARS = 8000;
const CHARS_PER_TOKEN = 3;
/** About what the note's own sentences take, and at most each call's line in it. */
const NOTE_TOKENS = 80;

/** In tokens of the messages, by estimate. */
export interface Budget {
  /** What older steps make room for. It is well under the limit, so that many steps pass before the next change. */
  target: number;
  /** What the newest results, and the first question, give way to. */
  limit: number;
}

/** The least that a view must give up to keep to a budget, oldest first. It never touches the newest question. */
export function shrink(blocks: View, budget: Budget): Omission[] {
  return new Shrinking(blocks, budget).run();
}

/** What only `withoutFirstQuestion` can lower. */
export function tokensOfQuestions(blocks: View): number {
  const isAsked = askedIn(blocks);
  const first = firstQuestionIn(blocks);
  return tokensOfView(blocks.filter((item) => isAsked(item) || item.part === first));
}

/** The very last thing to give up. */
export function withoutFirstQuestion(blocks: View): Omission[] {
  const isAsked = askedIn(blocks);
  const first = firstQuestionIn(blocks);
  const ranges = rangesOf(blocks, (item) => item.part === first && !isAsked(item));
  return ranges.map((range) => ({ ...range, form: "nothing", why: "tooLong", since: idAfter(blocks) }));
}

function firstQuestionIn(blocks: View): Part | undefined {
  return blocks.find(({ part }) => part.kind === "question")?.part;
}

class Shrinking {
  readonly #omissions: Omission[] = [];
  readonly #since: number;
  readonly #isAsked: (item: ViewBlock) => boolean;
  /** The id at which each step begins. */
  readonly #steps: number[];
  /** From this id on is the newest step, if the question is still being worked on. */
  readonly #freshFrom: number;
  #noteChars: number;

  constructor(
    private blocks: View,
    private readonly budget: Budget,
  ) {
    this.#since = idAfter(blocks);
    this.#isAsked = askedIn(blocks);
    this.#steps = turnsOf(blocks).flatMap(([first]) => (first?.part.kind === "reply" ? first.id : []));
    const lastStep = this.#steps.at(-1) ?? Infinity;
    this.#freshFrom = blocks.some((item) => item.id > lastStep && this.#isAsked(item)) ? Infinity : lastStep;
    this.#noteChars = Math.min(MAX_NOTE_CHARS, Math.floor((budget.target * CHARS_PER_TOKEN) / 4));
  }

  run(): Omission[] {
    const { target, limit } = this.budget;
    // Nothing older should go for results that would not fit even so.
    if (this.#freshTokens + tokensOfQuestions(this.blocks) > limit)
      this.#cutFresh(Math.max(target - this.#olderTokens, target / 2));

    // Nor should all of it go for results that are cleared a step or two later.
    const goal = Math.min(limit, target + Math.max(this.#freshTokens - target / 2, 0));
    this.#makeBrief(goal);
    this.#dropSteps(goal, this.#steps.slice(1));
    if (this.#tokens > goal) this.#dropWords(tokensOfView(this.blocks.filter(isWords)) - target);

    this.#cutFresh(limit - this.#olderTokens);
    this.#dropSteps(limit, [this.#since]);
    this.#dropWords(this.#tokens - limit);
    this.#noteChars = 0;
    this.#dropSteps(limit, [this.#since]);
    return this.#omissions;
  }

  get #tokens(): number {
    return tokensOfView(this.blocks);
  }

  get #fresh(): View {
    return this.blocks.slice(indexOfId(this.blocks, this.#freshFrom));
  }

  get #freshTokens(): number {
    return tokensOfView(this.#fresh);
  }

  get #olderTokens(): number {
    return this.#tokens - this.#freshTokens;
  }

  /** Files, long results and long inputs become notes. */
  #makeBrief(goal: number): void {
    const brief: Omission = { from: 0, form: "brief", why: "tooLong", since: this.#since };
    // With a thinking budget, Claude wants the newest reasoning of the turn in progress.
    const newestThought = this.blocks.findLast(({ block }) => block.reasoningContent)?.part;
    const chosen = new Set<ViewBlock>();
    let excess = this.#tokens - goal;
    for (const item of this.blocks) {
      if (excess <= 0 || item.id >= this.#freshFrom) break;
      if (this.#isAsked(item) || (item.block.reasoningContent && item.part === newestThought)) continue;
      const left = inForm(item, brief, () => {});
      excess -= tokensOfView([item]) - tokensOfView(left ? [left] : []);
      chosen.add(item);
    }
    this.#omit(
      rangesOf(this.blocks, (item) => chosen.has(item)).map((range) => ({ ...range, form: "brief" })),
    );
  }

  /** All but the users' words goes, up to the first of `ends` at which that is enough, or else the last. */
  #dropSteps(goal: number, ends: number[]): void {
    let excess = this.#tokens - goal + NOTE_TOKENS;
    const from = this.blocks.find((item) => !isWords(item) || item.part.kind === "system")?.id;
    if (excess <= NOTE_TOKENS || from === undefined) return;
    let noteRoom = this.#noteChars / CHARS_PER_TOKEN;
    let to: number | undefined;
    for (const end of ends) {
      for (const item of this.blocks.slice(indexOfId(this.blocks, to ?? from), indexOfId(this.blocks, end))) {
        const tokens = isWords(item) ? 0 : tokensOfView([item]);
        const isNoted = item.block.toolUse ?? item.part.kind === "note";
        const inNote = isNoted ? Math.min(tokens, item.block.toolUse ? NOTE_TOKENS : Infinity, noteRoom) : 0;
        noteRoom -= inNote;
        excess -= tokens - inNote;
      }
      to = end;
      if (excess <= 0) break;
    }
    if (to !== undefined)
      this.#omit([{ from, to, form: "nothing", keepsWords: true, maxChars: this.#noteChars }]);
  }

  /** Whole questions between the first and the newest go, until they make up for `excess`. */
  #dropWords(excess: number): void {
    const first = firstQuestionIn(this.blocks);
    const chosen = new Set<Part>();
    for (const item of this.blocks) {
      if (!isWords(item) || item.part === first || this.#isAsked(item)) continue;
      if (excess <= 0 && !chosen.has(item.part)) break;
      excess -= tokensOfView([item]);
      chosen.add(item.part);
    }
    if (chosen.size === 0) return;
    // The note so far goes too, so that a single one takes the place of both.
    const ranges = rangesOf(this.blocks, ({ part }) => chosen.has(part) || part.kind === "note");
    this.#omit(ranges.map((range) => ({ ...range, form: "nothing", maxChars: this.#noteChars })));
  }

  /** The newest step gives up whichever takes more room first, its files or its text. Short results are the last. */
  #cutFresh(room: number): void {
    const isOver = () => this.#freshTokens > Math.max(room, 0);
    if (isOver() && 2 * tokensOfView(filesIn(this.#fresh)) > this.#freshTokens) this.#noteFreshFiles(room);
    if (isOver()) {
      const calls = this.#fresh.filter(
        ({ block }) => block.toolUse && briefInput(block.toolUse.input) !== block.toolUse.input,
      );
      this.#omit(calls.map(({ id }) => ({ from: id, form: "brief" })));
    }
    if (isOver()) this.#cutFreshText(room, SHORT_RESULT_CHARS);
    if (isOver()) this.#noteFreshFiles(room);
    if (isOver()) this.#cutFreshText(room, ROOM_FOR_NOTICE);
  }

  #noteFreshFiles(room: number): void {
    let excess = this.#freshTokens - room;
    const files = filesIn(this.#fresh).filter((file) => {
      const isNeeded = excess > 0;
      excess -= tokensOfView([file]);
      return isNeeded;
    });
    this.#omit(files.map(withoutFile));
  }

  #cutFreshText(room: number, leastChars: number): void {
    const results = this.#fresh.flatMap(({ id, block }) =>
      block.toolResult ? { id, text: textOfResult(block.toolResult) } : [],
    );
    const lengths = results.map(({ text }) => text.length);
    const textTokens = results.reduce((sum, { text }) => sum + tokensOfJson(text), 0);
    // A tenth is spare, since a text's ends may have more tokens to a character than its middle.
    const share = 0.9 * (1 - (this.#freshTokens - room) / textTokens);
    const maxChars = fairShare(lengths, share * lengths.reduce((sum, length) => sum + length, 0), leastChars);
    const long = results.filter(({ text }) => text.length > maxChars);
    this.#omit(long.map(({ id }) => ({ from: id, form: "cut", maxChars })));
  }

  #omit(less: Less[]): void {
    const omissions = less.map((what): Omission => ({ ...what, why: "tooLong", since: this.#since }));
    for (const omission of omissions) this.#omissions.push(omission);
    this.blocks = view(this.blocks, omissions);
  }
}
