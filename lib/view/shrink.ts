import type { Part } from "../history/parts.js";
import { SHORT_RESULT_CHARS } from "../support/converse/blocks.js";
import { BYTES_PER_TOKEN } from "../support/converse/usage.js";
import { ROOM_FOR_NOTICE } from "../support/cut-text.js";
import {
  askedIn,
  filesIn,
  firstIndexWhere,
  idAfter,
  indexOfId,
  isWords,
  rangesOf,
  sharedLength,
  tokensOfView,
  turnsOf,
  withoutFile,
  type View,
  type ViewBlock,
} from "./blocks.js";
import { inForm } from "./forms.js";
import type { Less, Omission } from "./omissions.js";
import { view } from "./view.js";

const MAX_NOTE_CHARS = 8000;
const MIN_FRESH_TOKENS = 300;
/** Each cut of the newest results that is tried keeps this share of the one before. */
const CUT_STEP = 0.9;

/** In tokens of the messages, by estimate. */
export interface Budget {
  /** What older steps make room for. It is well under the limit, so that many steps pass before the next change. */
  target: number;
  /** What the newest results, and the first question, give way to. */
  limit: number;
  /** The questions between the first and the newest stay up to this. Default: the target. */
  words?: number;
  /** The limit is only the caller's wish, so the model is still shown its newest step. */
  isSoft?: boolean;
  /** The id from which the newest steps stay as they are, and the summary of all before. */
  keptFrom?: number | undefined;
  summary?: string;
  /** The most that the note of the calls may take. Default: a quarter of the target. */
  noteTokens?: number;
}

/** The least that a view must give up to keep to a budget, oldest first. It never touches the newest question. */
export function shrink(blocks: View, budget: Budget): Omission[] {
  return new Shrinking(blocks, budget).run();
}

/** The id from which whole steps come to `tokens` at most. The newest step is always among them while it is fresh. */
export function newestStepsIn(blocks: View, tokens: number): number {
  const steps = stepsIn(blocks);
  const fits = (index: number) => tokensOfView(blocks.slice(indexOfId(blocks, steps[index]!))) <= tokens;
  return Math.min(steps[firstIndexWhere(steps.length, fits)] ?? idAfter(blocks), freshFrom(blocks));
}

/** The id at which each step begins. */
function stepsIn(blocks: View): number[] {
  return turnsOf(blocks).flatMap(([first]) => (first?.part.kind === "reply" ? first.id : []));
}

/** The id of the newest step, if the question is still being worked on. */
function freshFrom(blocks: View): number {
  const lastStep = stepsIn(blocks).at(-1) ?? Infinity;
  const isAsked = askedIn(blocks);
  const isNewer = (item: ViewBlock) => item.id > lastStep && item.part.kind !== "steering" && isAsked(item);
  return blocks.some(isNewer) ? Infinity : lastStep;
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
  #omissions: Omission[] = [];
  readonly #since: number;
  readonly #isAsked: (item: ViewBlock) => boolean;
  readonly #steps: number[];
  readonly #freshFrom: number;
  #noteChars: number;

  constructor(
    private blocks: View,
    private readonly budget: Budget,
  ) {
    this.#since = idAfter(blocks);
    this.#isAsked = askedIn(blocks);
    this.#steps = stepsIn(blocks);
    this.#freshFrom = freshFrom(blocks);
    this.#noteChars = Math.min(
      MAX_NOTE_CHARS,
      Math.floor((budget.noteTokens ?? budget.target / 4) * BYTES_PER_TOKEN),
    );
  }

  run(): Omission[] {
    const { target, limit, words = target, isSoft, keptFrom, summary } = this.budget;
    const olderTokens = this.#tokens - tokensOfView(this.#fresh);
    // Nothing older should go for results that would not fit even so.
    if (tokensOfView(this.#fresh) + tokensOfQuestions(this.blocks) > limit)
      this.#cutFresh(Math.max(target, olderTokens + target / 2));

    // Nor should all of it go for results that are cleared a step or two later.
    const goal = Math.min(limit, target + Math.max(tokensOfView(this.#fresh) - target / 2, 0));
    // Where the newest steps are set apart, all before them is cleared at once: each later step pays for what is left.
    this.#makeBrief(keptFrom !== undefined && this.#tokens > goal ? 0 : goal);
    if (summary === undefined) this.#dropSteps(goal, this.#steps.slice(1));
    else this.#dropSteps(goal, [keptFrom ?? this.#since], { summary });
    const earlierWords = tokensOfView(this.blocks.filter(isWords)) - tokensOfQuestions(this.blocks);
    this.#dropWords(Math.max(goal, this.#tokens - earlierWords + words));

    const leastFresh = isSoft
      ? this.#tokens - tokensOfView(this.#fresh) + Math.max(target / 2, MIN_FRESH_TOKENS)
      : 0;
    this.#cutFresh(Math.max(limit, leastFresh));
    if (isSoft) return this.#omissions;
    this.#dropSteps(limit, [this.#since]);
    this.#dropWords(limit);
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

  /** Files, long results and long inputs become notes. */
  #makeBrief(goal: number): void {
    // With a thinking budget, Claude wants the newest reasoning of the turn in progress.
    const newestThought = this.blocks.findLast(({ block }) => block.reasoningContent)?.part;
    const mayGo = (item: ViewBlock) =>
      item.id < Math.min(this.#freshFrom, this.budget.keptFrom ?? Infinity) &&
      !this.#isAsked(item) &&
      !(item.block.reasoningContent && item.part === newestThought);
    const brief: Omission = { from: 0, form: "brief", why: "tooLong", since: this.#since };
    const long = this.blocks.filter((item) => mayGo(item) && inForm(item, brief, () => {}) !== item);
    this.#giveUp(goal, long, (last) => {
      const isChosen = (item: ViewBlock) => long[0]!.id <= item.id && item.id <= last.id && mayGo(item);
      return rangesOf(this.blocks, isChosen).map((range) => ({ ...range, form: "brief" }));
    });
  }

  /** All but the users' words goes, up to one of `ends`. */
  #dropSteps(goal: number, ends: number[], inTheirPlace: Pick<Omission, "summary"> = {}): void {
    const maxChars = this.#noteChars;
    this.#giveUp(goal, ends, (to) => [
      { from: 0, to, form: "nothing", keepsWords: true, maxChars, ...inTheirPlace },
    ]);
  }

  /** Whole questions between the first and the newest go. So does the note so far, since one takes the place of both. */
  #dropWords(goal: number): void {
    const { keptFrom = Infinity } = this.budget;
    const first = firstQuestionIn(this.blocks);
    const mayGo = (item: ViewBlock) =>
      isWords(item) && item.part !== first && !this.#isAsked(item) && item.id < keptFrom;
    this.#giveUp(goal, this.blocks.filter(mayGo), (last) =>
      rangesOf(
        this.blocks,
        (item) =>
          (item.part.kind === "note" && item.id < keptFrom) || (item.part.id <= last.part.id && mayGo(item)),
      ).map((range) => ({ ...range, form: "nothing", maxChars: this.#noteChars })),
    );
  }

  /** The newest step gives up whichever takes more room first, its files or its text. Short results are the last. */
  #cutFresh(goal: number): void {
    if (2 * tokensOfView(filesIn(this.#fresh)) > tokensOfView(this.#fresh)) this.#noteFreshFiles(goal);
    const calls = this.#fresh.filter(({ block }) => block.toolUse);
    this.#giveUp(goal, [calls], () => calls.map(({ id }) => ({ from: id, form: "brief" })));
    this.#cutFreshText(goal, SHORT_RESULT_CHARS);
    this.#noteFreshFiles(goal);
    this.#cutFreshText(goal, ROOM_FOR_NOTICE);
  }

  #noteFreshFiles(goal: number): void {
    const files = filesIn(this.#fresh);
    this.#giveUp(goal, files, (last) => files.slice(0, files.indexOf(last) + 1).map(withoutFile));
  }

  #cutFreshText(goal: number, leastChars: number): void {
    const lengths = [leastChars];
    const most = tokensOfView(this.#fresh) * BYTES_PER_TOKEN;
    while (lengths[0]! < most) lengths.unshift(Math.ceil(lengths[0]! / CUT_STEP));
    this.#giveUp(goal, most > 0 ? lengths : [], (maxChars) => [
      { from: this.#freshFrom, to: this.#since, form: "cut", maxChars },
    ]);
  }

  /** Of ever harsher choices, takes the first that reaches the goal, or else the last. */
  #giveUp<Choice>(goal: number, choices: Choice[], lessFor: (choice: Choice) => Less[]): void {
    if (choices.length === 0 || this.#tokens <= goal) return;
    const omissionsAt = (index: number) =>
      lessFor(choices[index]!).map((what): Omission => ({ ...what, why: "tooLong", since: this.#since }));
    let rest = this.blocks;
    function isEnough(index: number): boolean {
      const left = view(rest, omissionsAt(index));
      if (tokensOfView(left) <= goal) return true;
      // Only harsher choices are tried from here on, and they need not drop the same blocks again.
      if (left.length < rest.length) rest = left;
      return false;
    }
    const last = choices.length - 1;
    const chosen = last > 0 && isEnough(last) ? firstIndexWhere(last, isEnough) : last;
    const omissions = omissionsAt(chosen);
    const left = view(this.blocks, omissions);
    if (sharedLength(this.blocks, left) === this.blocks.length) return;
    this.#omissions = [...this.#omissions, ...omissions];
    this.blocks = left;
  }
}
