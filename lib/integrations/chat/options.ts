import type { ConversationOptions, ConversationStore, Exchange, Page } from "../../index.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { checkForm, FLAG, FUNCTION, listOf, type OptionForm } from "../../support/errors/option-form.js";
import { pathOf } from "./inner-calls.js";
import { DEFAULT_MAX_FILE_BYTES } from "./limits.js";

/**
 * What the browser sees. Give `chatResponse`, `resumeChat` and `loadChat` the same. A tool of the sub-agent `research`
 * is named as `research/refund`.
 */
export interface ChatVisibility {
  /** The tools whose input, progress and result it sees. Of any other call it sees the name and the state. */
  showTools?: readonly string[] | boolean;
  showReasoning?: boolean;
  /** The tools that it may approve or refuse. Any other approval waits for `decisions` on the server. */
  userApproves?: readonly string[];
  /** The external tools whose results it supplies. Any other waits for `decisions` on the server. Default: all. */
  userAnswers?: readonly string[];
}

/** `last` counts questions, and `before` is the id of a user's message. */
export interface LoadChatOptions extends ChatVisibility, Page {}

/** The options of `streamConversation`, less those that come from the browser's post. */
export interface ChatOptions<Context = unknown>
  extends
    ChatVisibility,
    Omit<
      ConversationOptions<Context>,
      | "messages"
      | "prompt"
      | "promptId"
      | "promptMetadata"
      | "regenerate"
      | "replace"
      | "decisions"
      | "follower"
      | "saveDrafts"
    > {
  store: ConversationStore;
  /** Build it from the signed-in user, since whoever names a conversation can read it. */
  conversationId: string;
  /** Those of `userApproves` whose input the browser may change. */
  userEdits?: readonly string[];
  /** For all the files of one message. Default 10 MB. */
  maxAttachmentBytes?: number;
  /** For all the text of one message. Default 1,000,000. */
  maxTextChars?: number;
  /** A comment is sent after this much quiet, so that proxies keep the connection. Default 15,000. */
  heartbeatMs?: number;
  /** Receives the run's failure, of which the browser is told only the code. */
  onError?: (error: unknown) => unknown;
  /** What becomes of the run when its page leaves. With `continue`, only `stopRun` stops it. Default `stop`. */
  onDisconnect?: "stop" | "continue";
  /** Is given the run at once, for a platform that would end the process with the response. It never rejects. */
  waitUntil?: (work: Promise<void>) => unknown;
}

export interface ResumeChatOptions
  extends LoadChatOptions, Pick<ChatOptions, "store" | "conversationId" | "heartbeatMs" | "onError"> {
  /** The id of the newest question that the page has. If the store has another, nothing is replayed. */
  newestId?: string | null | undefined;
}

/** How far a question has got. */
export interface ChatMetadata {
  state: Exchange["state"];
}

export interface Permissions {
  seesReasoning: boolean;
  /** For the files of one message or one result. */
  maxFileBytes: number;
  sees: (tool: string) => boolean;
  approves: (tool: string) => boolean;
  edits: (tool: string) => boolean;
  answers: (tool: string) => boolean;
}

export function permissionsOf(
  options: ChatVisibility & Pick<ChatOptions, "userEdits" | "maxAttachmentBytes">,
): Permissions {
  const { showTools = [], showReasoning, userApproves, userEdits, userAnswers } = options;
  return {
    seesReasoning: showReasoning === true,
    maxFileBytes: options.maxAttachmentBytes ?? DEFAULT_MAX_FILE_BYTES,
    sees: typeof showTools === "boolean" ? () => showTools : isOneOf(showTools),
    approves: isOneOf(userApproves),
    edits: isOneOf(userEdits),
    answers: userAnswers ? isOneOf(userAnswers) : () => true,
  };
}

function isOneOf(names: readonly (string | undefined)[] = []): (tool: string) => boolean {
  const known = new Set(names);
  return (tool) => known.has(tool);
}

/** For the calls that a tool's sub-agent makes. */
export function permissionsInside(tool: string, outer: Permissions): Permissions {
  const inside = (allows: (tool: string) => boolean) => (name: string) =>
    allows(pathOf({ name, via: [tool] }));
  return {
    ...outer,
    sees: inside(outer.sees),
    approves: inside(outer.approves),
    edits: inside(outer.edits),
    answers: inside(outer.answers),
  };
}

/** Node sets a longer timer to one millisecond. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const TOOL_LISTS = ["showTools", "userApproves", "userEdits", "userAnswers"] as const;

const areNames = listOf((name) => typeof name === "string");
const NAMES: OptionForm = [areNames, "a list of tool names"];

/** The options that the browser's entry points add to those of a run. */
const FORMS = {
  showTools: [
    (value) => areNames(value) || typeof value === "boolean",
    "a list of tool names, true or false",
  ],
  showReasoning: FLAG,
  userApproves: NAMES,
  userEdits: NAMES,
  userAnswers: NAMES,
  maxAttachmentBytes: [(value) => typeof value === "number" && value >= 0, "a number of bytes from 0 up"],
  maxTextChars: [(value) => typeof value === "number" && value >= 1, "a number of characters from 1 up"],
  heartbeatMs: [
    (value) => typeof value === "number" && value >= 1 && value <= MAX_TIMER_MS,
    `a number from 1 to ${MAX_TIMER_MS}`,
  ],
  onError: FUNCTION,
  onDisconnect: [(value) => value === "stop" || value === "continue", '"stop" or "continue"'],
  waitUntil: FUNCTION,
} satisfies Record<string, OptionForm>;

export const CHAT_ONLY = Object.keys(FORMS) as (keyof typeof FORMS)[];

/** @throws ConversationError `invalid_request`, for the first option that is wrong. */
export function checkForms(options: Partial<Record<keyof typeof FORMS, unknown>>): void {
  for (const name of CHAT_ONLY) checkForm(name, options[name], FORMS[name]);
}

export function checkConversation(
  caller: string,
  { store, conversationId }: Pick<ChatOptions, "store" | "conversationId">,
): void {
  if (!store || !conversationId) throw invalidRequest(`${caller} needs a store and a conversationId.`);
}

/**
 * The run checks its own options.
 * @throws ConversationError `invalid_request`, for the first option that is wrong.
 */
export function checkChatOptions(options: ChatOptions): void {
  checkConversation("chatResponse", options);
  checkForms(options);
  if ((options as ConversationOptions).saveDrafts !== undefined) {
    throw invalidRequest(
      'chatResponse takes no saveDrafts. With onDisconnect: "continue", it saves them itself.',
    );
  }
  if (!areToolsKnown(options)) return;
  for (const option of TOOL_LISTS) {
    const names = options[option];
    const unknown = typeof names === "object" ? firstUnknown(names, options) : undefined;
    if (unknown !== undefined) {
      throw invalidRequest(`${option} names ${JSON.stringify(unknown)}, but the toolbox has no such tool.`);
    }
  }
}

/** A hook may add a tool at any step. A malformed toolbox or middleware is for the run to refuse, by its own name. */
function areToolsKnown({ toolbox, middleware = [] }: ChatOptions): boolean {
  if (toolbox && typeof toolbox.only !== "function") return false;
  if (!Array.isArray(middleware)) return false;
  const layers: ChatOptions["middleware"] = middleware;
  return layers.every((layer) => layer && !layer.plan && !layer.run);
}

function firstUnknown(paths: readonly string[], { toolbox, toolConfig }: ChatOptions): string | undefined {
  const isOwn = isOneOf(toolConfig?.tools?.map(({ toolSpec, systemTool }) => (toolSpec ?? systemTool)?.name));
  const others = paths.filter((path) => !isOwn(path) && !isOwn(outerToolOf(path)));
  // Each look costs as much as the toolbox is large, so names are tried one by one only to find the wrong one.
  if (hasAll(toolbox, others.map(outerToolOf))) return undefined;
  return others.find((path) => !hasAll(toolbox, [path]) && !hasAll(toolbox, [outerToolOf(path)]));
}

/** A sub-agent's own tools cannot be seen from here, so only the first part of a path is checked. */
function outerToolOf(path: string): string {
  const [outer = "", ...inner] = path.split("/");
  return inner.includes("") ? path : outer;
}

function hasAll(toolbox: ChatOptions["toolbox"], names: string[]): boolean {
  try {
    // Unlike the toolbox's `toolConfig`, this knows hidden tools.
    return toolbox?.only(names) !== undefined;
  } catch {
    return false;
  }
}
