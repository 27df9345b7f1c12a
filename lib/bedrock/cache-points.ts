import { isDeepStrictEqual } from "node:util";
import type {
  CachePointBlock,
  ContentBlock,
  ConverseRequest,
  Message,
  SystemContentBlock,
  Tool,
} from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../support/converse/blocks.js";
import type { Traits } from "./families/families.js";

export type CacheOption = boolean | { ttl?: "5m" | "1h" };

/** With no option, points go where a prefix is likely to be sent again, unless the caller has put any. */
export type DefaultPoints = "prefix" | "everywhere";

export type CachedPart = "tools" | "system" | "messages";

const MAX_POINTS = 4;
// Sections of a request, numbered in the order that the cache reads them. Messages follow, by index.
const TOOLS = -2;
const SYSTEM = -1;

/** The request with a legal set of cache points: the caller's own, then ours as far as there is room. */
export function placeCachePoints(
  request: ConverseRequest,
  wish: CacheOption | DefaultPoints,
  traits: Traits,
): { request: ConverseRequest; hasDefaultPoints: boolean } {
  const { messages = [], system = [], toolConfig } = request;
  const blocksAt = (section: number) =>
    (section === TOOLS
      ? (toolConfig?.tools ?? [])
      : section === SYSTEM
        ? system
        : blocksOf(messages[section])) as ContentBlock[];
  function takesPoint(section: number): boolean {
    if (!traits.cache || (section === TOOLS && !traits.cacheAtTools)) return false;
    const takesItBesideTools = traits.cacheAtTools && traits.contentBesideResult;
    return takesItBesideTools || !blocksAt(section).some((block) => block.toolUse ?? block.toolResult);
  }

  const marked = [TOOLS, SYSTEM, ...messages.keys()].filter((section) =>
    blocksAt(section).some((block) => block.cachePoint),
  );
  const theirs = marked.flatMap((section) =>
    blocksAt(section).flatMap(({ cachePoint }, position) =>
      cachePoint ? [{ section, position, cachePoint }] : [],
    ),
  );
  const isDefault = typeof wish === "string";
  const cache = isDefault ? theirs.length === 0 : wish;
  if (theirs.length === 0 && !cache) return { request, hasDefaultPoints: false };

  const points: Point[] = theirs.filter(({ section }) => takesPoint(section));
  // A chat that marks each prompt soon has too many; the oldest in its messages are worth least.
  while (points.length > MAX_POINTS) {
    const oldestInMessages = points.findIndex(({ section }) => section >= 0);
    points.splice(Math.max(oldestInMessages, 0), 1);
  }
  for (const section of cache ? wantedSections(wish === "prefix" ? [] : messages, takesPoint) : []) {
    const position = endOf(blocksAt(section));
    const isMarked = points.some((point) => point.section === section && point.position >= position - 1);
    if (position === 0 || isMarked || points.length === MAX_POINTS) continue;
    points.push({
      section,
      position,
      cachePoint: { type: "default", ...(typeof cache === "object" && cache) },
      isOurs: true,
    });
  }
  settleLifetimes(
    points.sort((a, b) => a.section - b.section || a.position - b.position),
    traits,
  );

  const placed = { ...request, messages: [...messages] };
  for (const section of new Set([...theirs, ...points].map((point) => point.section))) {
    const blocks = withPoints(
      blocksAt(section),
      points.filter((point) => point.section === section),
    );
    if (section === TOOLS) placed.toolConfig = { ...toolConfig, tools: blocks as Tool[] };
    else if (section === SYSTEM) placed.system = blocks as SystemContentBlock[];
    else placed.messages[section] = withContent(messages[section]!, blocks);
  }
  return { request: placed, hasDefaultPoints: isDefault && points.some(({ isOurs }) => isOurs) };
}

/** The last part of a request that has a cache point, and so how far it is cached. */
export function cachedPartOf({ messages = [], system, toolConfig }: ConverseRequest): CachedPart | undefined {
  const hasPoint = (blocks: { cachePoint?: unknown }[] = []) => blocks.some(({ cachePoint }) => cachePoint);
  if (messages.findLast(({ content }) => hasPoint(content))) return "messages";
  return hasPoint(system) ? "system" : hasPoint(toolConfig?.tools) ? "tools" : undefined;
}

/** A message keeps its point for two requests, and the same object is serialised only once. */
const markedCopies = new WeakMap<Message, Message>();

function withContent(message: Message, content: ContentBlock[]): Message {
  const known = markedCopies.get(message);
  const copy = known && isDeepStrictEqual(known.content, content) ? known : { role: message.role, content };
  markedCopies.set(message, copy);
  return copy;
}

interface Point {
  section: number;
  /** It stands ahead of the block that has this index. */
  position: number;
  cachePoint: CachePointBlock;
  isOurs?: true;
}

/**
 * Best first. The newest user turn is what this step writes. The one before is what the last step wrote:
 * Bedrock looks back only about 20 blocks for it, which one turn of parallel calls can exceed.
 */
function wantedSections(messages: Message[], takesPoint: (section: number) => boolean): number[] {
  const turns: number[] = [];
  for (let index = messages.length - 1; index >= 0 && turns.length < 2; index--) {
    if (messages[index]?.role === "user" && takesPoint(index)) turns.push(index);
  }
  return [...turns, ...[SYSTEM, TOOLS].filter(takesPoint)];
}

/** A point may not directly follow a document, unless that is a PDF. */
function endOf(blocks: ContentBlock[]): number {
  return (
    blocks.findLastIndex(
      ({ document, cachePoint }) => !cachePoint && (!document || document.format === "pdf"),
    ) + 1
  );
}

/** No one-hour point may follow a five-minute one. Ours give way to the caller's. */
function settleLifetimes(points: Point[], { cacheTtl }: Traits): void {
  const theirLastHour = points.findLastIndex(({ isOurs, cachePoint }) => !isOurs && cachePoint.ttl === "1h");
  let hourIsLegal = cacheTtl;
  for (const [index, point] of points.entries()) {
    const { type, ttl: wanted } = point.cachePoint;
    const ttl = point.isOurs && index < theirLastHour ? "1h" : wanted;
    hourIsLegal &&= ttl === "1h";
    point.cachePoint = hourIsLegal || (cacheTtl && ttl === "5m") ? { type, ttl } : { type };
  }
}

function withPoints(blocks: ContentBlock[], points: Point[]): ContentBlock[] {
  // The caller's points leave holes, so that the positions still hold.
  const placed = blocks.map((block): ContentBlock | undefined => (block.cachePoint ? undefined : block));
  for (const { position, cachePoint } of points.toReversed()) placed.splice(position, 0, { cachePoint });
  return placed.filter((block) => block !== undefined);
}
