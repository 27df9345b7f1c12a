import type { Decision } from "../../index.js";
import { isRecord } from "../../support/values.js";

/** All that is taken from a browser's post, whatever its protocol. None of it is trusted. */
export interface Post {
  /** The id of the newest question. */
  promptId: string;
  parts: PostedPart[];
  /** Whether nothing follows that message. Only then can it be an edit. */
  isLast: boolean;
  /** `if_ended` is for a protocol that has no word for it, and just posts the question again. */
  regenerate: "yes" | "no" | "if_ended";
  /** Whether the page says that it means to go back to this very question, which may then be an old one. */
  namesMessage: boolean;
  /** The newest question that the page has seen. */
  newestId: string | undefined;
  /** How many edits of the question the page has seen, for a protocol that posts that back with an edit. */
  seenEdits?: number | undefined;
  /** For a protocol that gives each post an id, by which a repeat is known. */
  runId?: string;
  /** By `toolUseId`. */
  answers: Map<string, Answer>;
}

export type PostedPart = { text: string } | PostedFile;

export interface PostedFile {
  base64: string;
  mediaType: string;
  filename: string | undefined;
}

export type Answer =
  /** A post repeats every result that its page holds, so one is read only if its call waits for it. */
  | { read(maxFileBytes: number): Decision }
  | {
      approved: boolean;
      reason: unknown;
      input: unknown;
      /** A protocol that sends the input back with every approval does not say that a person changed it. */
      isMeantAsEdit: boolean;
    };

/** A post that gets an HTTP error and no stream. Its message is for the browser. */
export class BadPost extends Error {
  constructor(
    message: string,
    readonly status: 400 | 413 = 400,
  ) {
    super(message);
  }
}

const MAX_ID_CHARS = 256;

export function readId(value: unknown, what: string): string {
  if (typeof value === "string" && value.trim() !== "" && value.length <= MAX_ID_CHARS) return value;
  throw new BadPost(`${what} must be a string of 1 to ${MAX_ID_CHARS} characters.`);
}

export function readNewestId(value: unknown): string | undefined {
  return value === undefined || value === null ? undefined : readId(value, "newestId");
}

export function readString(value: unknown, what: string): string {
  if (typeof value === "string") return value;
  throw new BadPost(`${what} must be a string.`);
}

export function readObject(value: unknown, what: string): Record<string, unknown> {
  if (isRecord(value)) return value;
  throw new BadPost(`${what} must be a JSON object.`);
}

export function readObjects(value: unknown, what: string): Record<string, unknown>[] {
  if (Array.isArray(value) && value.every(isRecord)) return value;
  throw new BadPost(`${what} must be a list of objects.`);
}

/** It is the user's, but belongs to the answer that it stands in. */
export function isSteering({ role, metadata }: Record<string, unknown>): boolean {
  return role === "user" && isRecord(metadata) && metadata.steering === true;
}

export function isQuestion(message: Record<string, unknown>): boolean {
  return message.role === "user" && !isSteering(message);
}

/** The newest question, and where it stands. */
export function newestQuestion(messages: Record<string, unknown>[]) {
  const index = messages.findLastIndex(isQuestion);
  const message = messages[index];
  if (!message) throw new BadPost("messages has no user message.");
  return { message, index, promptId: readId(message.id, "The id of the user's message") };
}
