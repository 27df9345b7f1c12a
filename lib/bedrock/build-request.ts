import type { ContentBlock, ConverseRequest, Message } from "@aws-sdk/client-bedrock-runtime";
import {
  blocksOf,
  isBlank,
  isFileNote,
  mediaKind,
  payloadOf,
  type AnyBlock,
} from "../support/converse/blocks.js";
import type { Treatments } from "../view/omissions.js";
import { MAX_DOCUMENTS } from "../support/converse/media.js";
import type { Warn, Warning } from "../support/converse/warnings.js";
import { isRecord, omit } from "../support/values.js";
import { adaptTools } from "./families/adapt-tools.js";
import { AdaptedHistory } from "./families/adapted-history.js";
import { askForFormat, type AnswerFormat } from "./answer-format.js";
import { withBuiltInTools } from "./families/built-in-tools.js";
import { placeCachePoints, type CacheOption } from "./cache-points.js";
import type { Traits } from "./families/families.js";
import { filesIn, itemsOf, locate, sizeKey, type Item, type QuestionPlace } from "../view/blocks.js";
import { treatMessages, withoutGoneExchanges } from "../view/view.js";
import { WireNames } from "./families/wire-names.js";

export interface FitOptions {
  cache: CacheOption | undefined;
  format: AnswerFormat | undefined;
  isStreamed: boolean;
  /** The blocks of the newest prompt. */
  question: ContentBlock[];
  /** Anthropic's own declaration of a tool, if it has one. */
  builtInOf: (name: string) => object | undefined;
}

/** What the model takes, and what this conversation has given up for it. */
export interface Terms {
  traits: Traits;
  blocks: Treatments;
}

export interface Outgoing {
  request: ConverseRequest;
  stream: boolean;
  /** For each of the request's messages, the index of the one that it was made from. */
  sources: number[];
  names: WireNames;
  /** The tools that it offers, as the model knows them. */
  toolNames: string[];
  /** Under `format`: whether it lacks a file that the model has had no chance to see yet. */
  missesNewFile: boolean;
  warnings: Warning[];
}

const SAME_NAMES = /* @__PURE__ */ new WireNames();

/** Fits one run's requests to one model. */
export class ModelFit {
  readonly #adapted = new AdaptedHistory();

  constructor(readonly options: FitOptions) {}

  itemsOf({ messages = [] }: ConverseRequest): Item[] {
    return itemsOf(messages, locate(this.options.question, messages));
  }

  outgoing(given: ConverseRequest, terms: Terms): Outgoing {
    const { traits } = terms;
    const warnings: Warning[] = [];
    const warn: Warn = (warning) => void warnings.push(warning);
    const { system = [], ...request } = askForFormat(given, this.options.format, traits);
    const history = request.messages ?? [];
    const question = locate(this.options.question, history);

    // A prompt ARN brings its own tools, and refuses a request that has any.
    const isPrompt = request.modelId?.includes(":prompt/") ?? false;
    const names = traits.hyphensInNames || isPrompt ? SAME_NAMES : new WireNames(request.toolConfig?.tools);
    const toolConfig = isPrompt ? undefined : adaptTools(request.toolConfig, { traits, names, warn });
    const hasTools = isPrompt || toolConfig !== undefined;
    const asked = new Set(question.blocks.map(payloadOf));
    const treated = treat(history, question, terms, warn);
    const adapted = this.#adapted;
    adapted.update(treated?.map(({ message }) => message) ?? history, { traits, hasTools, names, asked });
    adapted.warnings.forEach(warn);
    const messages = [...adapted.messages];
    const sources = treated ? adapted.origins.map((origin) => treated[origin]!.source) : [...adapted.origins];
    if (!traits.closingReply && messages.at(-1)?.role === "assistant")
      messages.push({ role: "user", content: [{ text: "Go on." }] });

    const instructions = system.filter(({ text }) => text === undefined || !isBlank(text));
    let fitted: ConverseRequest = {
      ...request,
      ...(instructions.length > 0 && { system: instructions }),
      toolConfig,
      messages,
    };
    const fields = request.additionalModelRequestFields;
    if (!traits.thinking && isRecord(fields) && "thinking" in fields) {
      fitted.additionalModelRequestFields = omit(fields, "thinking");
      warn({
        code: "setting_left_out",
        message: "thinking is off for this run: the turn in progress has no reasoning to send.",
      });
    }
    if (traits.builtInTools) fitted = withBuiltInTools(fitted, this.options.builtInOf);
    const stream = this.options.isStreamed && traits.streams && (traits.streamsTools || !hasTools);
    return {
      request: placeCachePoints(fitted, adapted.marked, this.options.cache, traits),
      stream,
      sources,
      names,
      toolNames: toolConfig?.tools?.flatMap(({ toolSpec }) => toolSpec?.name ?? []) ?? [],
      missesNewFile: this.options.format !== undefined && missesNewFile(history, question, messages),
      warnings,
    };
  }
}

/** New to the model is the question or, once it has replied to that, the newest results. */
function missesNewFile(history: Message[], question: QuestionPlace, sent: Message[]): boolean {
  const withInner = (block: ContentBlock): AnyBlock[] => block.toolResult?.content ?? [block];
  const lastReply = history.findLastIndex(({ role }) => role === "assistant");
  const fresh =
    question.message > lastReply ? question.blocks : history.slice(lastReply + 1).flatMap(blocksOf);
  const blocks = fresh.flatMap(withInner);
  if (blocks.some(isFileNote)) return true;
  const files = blocks.filter(mediaKind);
  const shown = new Set(files.length > 0 ? sent.flatMap(blocksOf).flatMap(withInner).map(payloadOf) : []);
  return files.some((file) => !shown.has(payloadOf(file)));
}

/** `undefined` if the history stays as it is. */
function treat(messages: Message[], question: QuestionPlace, terms: Terms, warn: Warn) {
  if (Object.keys(terms.blocks).length === 0 && isWithinFileLimits(messages, terms.traits)) return undefined;
  const items = itemsOf(messages, question);
  return treatMessages(items, { ...terms.blocks, ...overTheLimits(items, terms) }, warn);
}

function isWithinFileLimits(messages: Message[], { maxFiles }: Traits): boolean {
  let documents = 0;
  let images = 0;
  function count({ document, image, toolResult }: AnyBlock & Pick<ContentBlock, "toolResult">): void {
    if (document) documents++;
    if (image) images++;
    toolResult?.content?.forEach(count);
  }
  for (const { content } of messages) content?.forEach(count);
  return documents <= MAX_DOCUMENTS && documents + images <= maxFiles;
}

/** The oldest files give way, but never the question's. */
function overTheLimits(all: Item[], { traits, blocks }: Terms): Treatments {
  const items = withoutGoneExchanges(all, blocks).filter((item) => blocks[sizeKey(item)] !== "tooLong");
  const excessOf = (files: Item[], limit: number) =>
    files.filter(({ age }) => age !== "question").slice(0, Math.max(files.length - limit, 0));
  const files = filesIn(items).filter(({ key, block }) => !blocks[key] && !block.video);
  const documents = excessOf(
    files.filter(({ block }) => block.document),
    MAX_DOCUMENTS,
  );
  const excess = [
    ...documents,
    ...excessOf(
      files.filter((file) => !documents.includes(file)),
      traits.maxFiles,
    ),
  ];
  const treatments: Treatments = Object.fromEntries(excess.map(({ key }) => [key, "tooMany"]));

  // The newest file pushed an old one out, which voids the signatures that were made before it came.
  const changedAt = excess.length > 0 && traits.bindsReasoning ? (files.at(-1)?.message ?? 0) : 0;
  for (const { key, block, message } of items)
    if (block.reasoningContent && message < changedAt) treatments[key] = "stale";
  return treatments;
}
