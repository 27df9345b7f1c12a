import type { ContentBlock, ConverseRequest, ImageBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf, fileSourceOf, isBlank, mediaKind, type AnyBlock } from "../support/converse/blocks.js";
import { isFileNote } from "../support/converse/media.js";
import { fixedTokensOf, tokensOfBlock } from "../support/converse/usage.js";
import type { Warn, Warning } from "../support/converse/warnings.js";
import { isRecord, omit } from "../support/values.js";
import { askedIn, type View } from "../view/blocks.js";
import { overFileLimits } from "../view/file-limits.js";
import { STALE_REASONING } from "../view/forms.js";
import { withWordsGuarded } from "../view/guarded.js";
import type { Omission } from "../view/omissions.js";
import { view } from "../view/view.js";
import { askForFormat, type AnswerFormat } from "./answer-format.js";
import { placeCachePoints, type CacheOption, type DefaultPoints } from "./cache-points.js";
import { whyNotTaken } from "./families/adapt-message.js";
import { adaptTools, WireNames, withBuiltInTools } from "./families/adapt-tools.js";
import type { AdaptedTurn } from "./families/adapted-history.js";
import { tokenScaleOf, type Traits } from "./families/families.js";
import type { Model } from "./model.js";

/** What a step wants to send, whichever model gets it. */
export interface Wanted {
  request: ConverseRequest;
  /** They stand for the request's messages. */
  blocks: View;
  /** Of the conversation, for any model. */
  omissions: readonly Omission[];
  cache: CacheOption | DefaultPoints;
  format: AnswerFormat | undefined;
  isStreamed: boolean;
  /** Anthropic's own declaration of a tool, if it has one. */
  builtInOf: (name: string) => object | undefined;
}

export interface Outgoing {
  request: ConverseRequest;
  stream: boolean;
  /** The blocks under the omissions, before they were adapted to the model. */
  shown: View;
  /** What the request's messages were made from. */
  turns: AdaptedTurn[];
  names: WireNames;
  /** It has cache points that the caller did not ask for. */
  hasDefaultPoints: boolean;
  /** The tools that it offers, as the model knows them. */
  toolNames: string[];
  warnings: Warning[];
}

const SAME_NAMES = /* @__PURE__ */ new WireNames();

/** The request as one model takes it: the view of the history, adapted to its family, with the cache points. */
export function buildRequest(wanted: Wanted, model: Model, tried: Omission[]): Outgoing {
  const omissions = [...model.omissionsAmong(wanted.omissions), ...tried];
  const traits = model.traitsUnder(omissions);
  const warnings: Warning[] = [];
  const warn: Warn = (warning) => void warnings.push(warning);
  const { system = [], ...request } = askForFormat(wanted.request, wanted.format, traits);

  // A prompt ARN brings its own tools, and refuses a request that has any.
  const isPrompt = request.modelId?.includes(":prompt/") ?? false;
  const names = traits.hyphensInNames || isPrompt ? SAME_NAMES : new WireNames(request.toolConfig?.tools);
  const toolConfig = isPrompt ? undefined : adaptTools(request.toolConfig, { traits, names, warn });
  const hasTools = isPrompt || toolConfig !== undefined;

  const lessened = view(wanted.blocks, omissions, warn);
  const shown = view(lessened, overFileLimits(lessened, traits.maxFiles), warn);
  const takesImage = (image: ImageBlock) => !whyNotTaken({ image }, traits);
  const guarded = request.guardrailConfig
    ? withWordsGuarded(shown, { quotesResults: !hasTools, takesImage })
    : shown;
  const signed = traits.bindsReasoning ? withoutStaleReasoning(guarded, warn) : guarded;
  const turns = model.adapted.update(signed, { traits, hasTools, names });
  const messages: Message[] = [];
  for (const turn of turns) {
    messages.push(...turn.messages);
    turn.warnings.forEach(warn);
  }
  if (!traits.closingReply && messages.at(-1)?.role === "assistant")
    messages.push({ role: "user", content: [{ text: "Go on." }] });

  const instructions = system.filter(({ text }) => text === undefined || !isBlank(text));
  let fitted: ConverseRequest = {
    ...request,
    ...(instructions.length > 0 && { system: instructions }),
    toolConfig,
    messages,
  };
  if (!traits.thinking) fitted = withoutThinking(fitted, warn);
  if (traits.builtInTools) fitted = withBuiltInTools(fitted, wanted.builtInOf);
  const isDefault = typeof wanted.cache === "string";
  const mayPay = () => traits.cachesByDefault && !isPrompt && isLongEnough(fitted, shown, traits);
  const marked = placeCachePoints(fitted, isDefault && !mayPay() ? false : wanted.cache, traits);
  return {
    request: marked.request,
    hasDefaultPoints: marked.hasDefaultPoints,
    stream: wanted.isStreamed && traits.streams && (traits.streamsTools || !hasTools),
    shown,
    turns,
    names,
    toolNames: toolConfig?.tools?.flatMap(({ toolSpec }) => toolSpec?.name ?? []) ?? [],
    warnings,
  };
}

/** Whether a request lacks a file that the model has had no chance to see: the question's, or the newest results'. */
export function missesNewFile({ blocks }: Wanted, { request }: Outgoing): boolean {
  const withInner = (block: ContentBlock): AnyBlock[] => block.toolResult?.content ?? [block];
  const unanswered = blocks.slice(blocks.findLastIndex(({ part }) => part.kind === "reply") + 1);
  const asked = unanswered.filter(askedIn(blocks));
  const fresh = (asked.length > 0 ? asked : unanswered).flatMap(({ block }) => withInner(block));
  if (fresh.some(isFileNote)) return true;
  const files = fresh.filter(mediaKind);
  const sent = files.length > 0 ? (request.messages ?? []).flatMap(blocksOf).flatMap(withInner) : [];
  const sources = new Set(sent.map(fileSourceOf));
  return files.some((file) => !sources.has(fileSourceOf(file)));
}

/** Bedrock caches no prefix that is shorter than the model's minimum. */
function isLongEnough(request: ConverseRequest, shown: View, traits: Traits): boolean {
  let missing = traits.leastCached / tokenScaleOf(traits) - fixedTokensOf(request);
  return shown.some(({ block }) => (missing -= tokensOfBlock(block)) <= 0);
}

function withoutStaleReasoning(blocks: View, warn: Warn): View {
  if (!blocks.some(({ isStale }) => isStale)) return blocks;
  warn(STALE_REASONING);
  return blocks.filter(({ isStale }) => !isStale);
}

function withoutThinking(request: ConverseRequest, warn: Warn): ConverseRequest {
  const fields = request.additionalModelRequestFields;
  if (!isRecord(fields) || !("thinking" in fields)) return request;
  const message = "thinking is off for this run: the turn in progress has no reasoning to send.";
  warn({ code: "setting_left_out", message });
  return { ...request, additionalModelRequestFields: omit(fields, "thinking") };
}
