// What a browser may know of a conversation. Both protocols draw from this alone, live and after a reload.
import type { ContentBlock, ToolResultContentBlock } from "@aws-sdk/client-bedrock-runtime";
import type { Citation, Exchange, ToolOutcome, ToolResultEvent, TranscriptCall } from "../../index.js";
import { BESIDE_DOCUMENT, textOf } from "../../support/converse/blocks.js";
import { citationsIn } from "../../support/converse/citations.js";
import { parseJson } from "../../support/values.js";
import { dataUrlOf, fileOf } from "./attachments.js";
import { innerCallsOf } from "./inner-calls.js";
import type { Permissions } from "./options.js";
import { editsOf, withPostedNames } from "./post-record.js";
import type { PostedPart } from "./post.js";
import { withoutCutSources, withPublicSource } from "./sources.js";

/** `open` is a call that runs, or that waits for someone other than the browser's user. */
export type ChatCallState = "open" | "needs_approval" | "needs_result" | "done" | "failed" | "denied";

export interface ShownCall {
  type: "call";
  id: string;
  name: string;
  state: ChatCallState;
  /** Absent while the model is writing it. */
  input?: Record<string, unknown>;
  /** Absent if it is hidden. */
  output?: unknown;
  outcome?: ToolOutcome;
  /** It ran in an exchange that an edit or a regenerate has dropped. */
  isEarlier?: true;
}

export interface ShownText {
  type: "text" | "reasoning";
  text: string;
}

/** A citation as a browser gets it. It has a `source` only if that is a web address. */
export interface ChatCitation extends Citation {
  /** The same as `source`, and safe to make a link of. */
  url?: string;
}

export interface ShownSource {
  type: "source";
  citation: ChatCitation;
}

/** A message from `steer`. It is a block of a step, so that it goes again if that step is drawn anew without it. */
export interface ShownSteering {
  type: "steering";
  id: string;
  parts: PostedPart[];
}

export type ShownBlock = ShownText | ShownCall | ShownSource | ShownSteering;

export interface ShownExchange extends Pick<Exchange, "promptId" | "state"> {
  /** Its files are encoded only when it is asked for, which a live answer never does. */
  question: () => PostedPart[];
  /** How often a browser has edited the question. */
  edits: number;
  /** They are all settled, and belong to no step. */
  earlierCalls: ShownCall[];
  /** One for each reply of the model, and one more for whatever follows the last. */
  steps: ShownBlock[][];
  replyCount: number;
}

/**
 * A run's exchange is shown again at each step, so what has been shown once is kept. Do not change what it gives.
 * Whoever has the run's own deltas needs no drafts, and would be misled by one that a dead run has left.
 */
export function exchangeShower(
  permissions: Permissions,
  { showsDrafts }: { showsDrafts: boolean },
): (exchange: Exchange) => ShownExchange {
  const showSteps = mapperOfNew((reply: Exchange["replies"][number]) => showReply(reply, permissions));
  const showEarlier = mapperOfNew((outer: TranscriptCall) => {
    const ran = innerCallsOf([outer]).filter(({ result }) => result?.outcome !== "not_run");
    return [outer, ...ran].map((call): ShownCall => ({ ...showCall(call, permissions), isEarlier: true }));
  });
  return (exchange) => {
    const { promptId, state, question, earlierCalls, replies, stoppedText, draftText } = exchange;
    const steps = showSteps(replies);
    const textSoFar = stoppedText ?? (showsDrafts ? draftText : undefined);
    if (textSoFar) steps.push([{ type: "text", text: textSoFar }]);
    return {
      promptId,
      state,
      question: () => withPostedNames(showContent(question), exchange),
      edits: editsOf(exchange),
      earlierCalls: showEarlier(earlierCalls).flat(),
      steps: withSteering(steps, exchange),
      replyCount: replies.length,
    };
  };
}

/** A message opens the step that took it. One that still waits comes last, once no run is at work that could move it. */
function withSteering(given: ShownBlock[][], { steering, state, replies }: Exchange): ShownBlock[][] {
  const show = ({ promptId, content }: Exchange["steering"][number]): ShownSteering => ({
    type: "steering",
    id: promptId,
    parts: showContent(content),
  });
  const steps = [...given];
  for (const message of steering.filter(({ isWaiting }) => !isWaiting).reverse()) {
    steps[message.afterReplies] = [show(message), ...(steps[message.afterReplies] ?? [])];
  }
  const waiting = state === "running" ? [] : steering.filter(({ isWaiting }) => isWaiting);
  if (waiting.length === 0) return steps;
  // Only the last step can change, and a client looks only there for the calls that it must answer.
  const hasOpenCalls = steps.at(-1)?.some((block) => block.type === "call" && !isSettled(block));
  const last = hasOpenCalls ? steps.length - 1 : replies.length;
  steps[last] = [...(steps[last] ?? []), ...waiting.map(show)];
  return steps;
}

/** Maps a list, and makes anew only what was not at the same place in the list before. */
function mapperOfNew<From, To>(make: (from: From) => To): (list: From[]) => To[] {
  let before: From[] = [];
  let made: To[] = [];
  return (list) => {
    made = list.map((from, index) => (from === before[index] ? made[index]! : make(from)));
    before = list;
    return [...made];
  };
}

export function showContent(content: ContentBlock[]): PostedPart[] {
  return content.flatMap((block) => {
    const text = block.text ?? block.guardContent?.text?.text;
    return text && text !== BESIDE_DOCUMENT ? { text } : (fileOf(block) ?? []);
  });
}

export function showResult(
  name: string,
  { status, content, outcome = "failed", editedInput }: Omit<ToolResultEvent, "type" | "toolUseId" | "name">,
  permissions: Permissions,
): Pick<ShownCall, "state" | "output" | "outcome"> {
  if (status === "error") return { state: "failed", outcome };
  if (!permissions.sees(name)) return { state: "done" };
  // The note of an edit is for the model.
  const values = (editedInput ? content.slice(0, -1) : content).map(valueOf);
  return { state: "done", output: values.length === 1 ? values[0] : values };
}

export function isSettled({ state }: ShownCall): boolean {
  return state === "done" || state === "failed" || state === "denied";
}

function showReply({ content, calls }: Exchange["replies"][number], permissions: Permissions): ShownBlock[] {
  const callsById = new Map(calls.map((call) => [call.toolUseId, call]));
  const blocks: ShownBlock[] = [];
  for (const block of content) {
    const call = callsById.get(block.toolUse?.toolUseId ?? "");
    const thought = permissions.seesReasoning ? block.reasoningContent?.reasoningText?.text : undefined;
    const type = thought ? "reasoning" : "text";
    const text = thought ?? textOf([block]);
    const last = blocks.at(-1);
    if (call) blocks.push(showCall(call, permissions));
    // Deltas do not say where one block ends and the next begins.
    else if (last?.type === type) last.text += text;
    else if (text) blocks.push({ type, text });
  }
  // These come last, since a step that has been drawn can only be added to.
  const innerCalls = innerCallsOf(calls).map((call) => showCall(call, permissions));
  return [...blocks, ...citationsIn(content).map(showCitation), ...innerCalls];
}

function showCitation(given: Citation): ShownSource {
  const citation = withPublicSource(given);
  return { type: "source", citation: citation.source ? { ...citation, url: citation.source } : citation };
}

function showCall(call: TranscriptCall, permissions: Permissions): ShownCall {
  const { toolUseId: id, name, askedFor, waitsFor, result } = call;
  const isUsers = permissions.approves(name);
  const isPages = permissions.answers(name);
  const wasAsked = (askedFor.includes("result") && isPages) || (askedFor.includes("approval") && isUsers);
  const shown = {
    type: "call",
    id,
    name,
    input: wasAsked || permissions.sees(name) ? call.input : {},
  } as const;
  if (call.isRefused) return { ...shown, state: "denied" };
  if (result) return { ...shown, ...showResult(name, result, permissions) };
  if (waitsFor === "result" && isPages) return { ...shown, state: "needs_result" };
  return { ...shown, state: waitsFor === "approval" && isUsers ? "needs_approval" : "open" };
}

/** Text that is no JSON was cut, or came from `toolContent`. */
function valueOf(block: ToolResultContentBlock): unknown {
  if (block.text !== undefined) {
    const text = withoutCutSources(block.text);
    const value = parseJson(text);
    return value === undefined ? text : value;
  }
  const file = fileOf(block);
  if (file) return { type: "file", mediaType: file.mediaType, url: dataUrlOf(file) };
  if (block.searchResult) return withPublicSource(block.searchResult);
  return block.json ?? null;
}
