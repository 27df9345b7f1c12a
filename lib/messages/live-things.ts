import { types } from "node:util";
import { cutText } from "../support/cut-text.js";
import { tagOf } from "../support/built-ins.js";

/** A kind of thing that is at work in the process. Its fields are no data, and often lead to credentials. */
export interface LiveKind {
  name: string;
  /** What a tool most likely meant to do. */
  fix: string;
}

const MAX_PATH_CHARS = 300;

const AWAIT_IT = "await it, or use Promise.all for a list of them";
const READ_IT = "read it and return its content";
const COLLECT_IT = "collect its items into an array";
const RETURN_BODY = "return the response's body, such as response.data or await response.json()";
const PICK_FIELDS = "return only the fields that are needed, such as response.data of an HTTP response";

/** `in` comes first, since a proxy may answer to any name or throw on one that it does not know. */
function can(value: object, ...methods: PropertyKey[]): boolean {
  return methods.every((method) => method in value && typeof Reflect.get(value, method) === "function");
}

const isFetchMessage = (value: object) => "bodyUsed" in value && can(value, "arrayBuffer");
const isNodeStream = (value: object) => can(value, "on", "pipe") || can(value, "on", "write", "end");
const isIncomingMessage = (value: object) => "rawHeaders" in value && isNodeStream(value);

function isHttpResponse(value: object): boolean {
  if (isFetchMessage(value)) return "status" in value;
  if (isIncomingMessage(value)) return Boolean(Reflect.get(value, "statusCode"));
  return can(value, "setHeader", "writeHead");
}

function isHttpRequest(value: object): boolean {
  return isFetchMessage(value) || isIncomingMessage(value) || can(value, "setHeader", "end");
}

function isHttpAgent(value: object): boolean {
  return can(value, "addRequest", "on", "destroy") || can(value, "dispatch", "on", "close", "destroy");
}

function isSocket(value: object): boolean {
  const isWebSocket = "readyState" in value && can(value, "send", "close");
  return isWebSocket || can(value, "setNoDelay", "on") || can(value, "bind", "send", "on");
}

function isWebStream(value: object): boolean {
  return (
    can(value, "getReader", "cancel") ||
    can(value, "getWriter", "abort") ||
    ("closed" in value && can(value, "releaseLock")) ||
    /^(Transform|Compression|Decompression|TextEncoder|TextDecoder)Stream$/.test(tagOf(value))
  );
}

function isTimer(value: object): boolean {
  return can(value, "hasRef", "unref") && !can(value, "on");
}

/** What `map.values()` and its like give is only a view of data. */
export function isCollectionIterator(value: object): boolean {
  return /^(Map|Set|Array) Iterator$/.test(tagOf(value));
}

function isIterator(value: object): boolean {
  return can(value, Symbol.iterator, "next") && !isCollectionIterator(value);
}

/**
 * A kind is known by what it can do, which holds across libraries and realms where `instanceof` does not.
 * The first row that fits names it, so the narrower kinds come first.
 */
const KINDS: (LiveKind & { fits: (value: object) => boolean })[] = [
  { name: "a promise", fix: AWAIT_IT, fits: (value) => can(value, "then") },
  { name: "an HTTP response", fix: RETURN_BODY, fits: isHttpResponse },
  { name: "an HTTP request", fix: RETURN_BODY, fits: isHttpRequest },
  { name: "an HTTP agent", fix: PICK_FIELDS, fits: isHttpAgent },
  { name: "a server", fix: PICK_FIELDS, fits: (value) => can(value, "listen", "close", "on") },
  { name: "a socket", fix: PICK_FIELDS, fits: isSocket },
  { name: "a stream", fix: READ_IT, fits: isNodeStream },
  { name: "a web stream", fix: READ_IT, fits: isWebStream },
  { name: "an open file", fix: READ_IT, fits: (value) => "fd" in value && can(value, "read", "close") },
  { name: "the process", fix: PICK_FIELDS, fits: (value) => can(value, "nextTick", "kill") },
  {
    name: "a child process",
    fix: "wait for it to end and return its output",
    fits: (value) => "stdio" in value && can(value, "kill"),
  },
  { name: "a timer", fix: PICK_FIELDS, fits: isTimer },
  { name: "an open handle", fix: PICK_FIELDS, fits: (value) => can(value, "ref", "unref") },
  { name: "an abort signal", fix: PICK_FIELDS, fits: (value) => can(value, "throwIfAborted") },
  { name: "a generator", fix: COLLECT_IT, fits: (value) => types.isGeneratorObject(value) },
  { name: "an async iterator", fix: COLLECT_IT, fits: (value) => can(value, Symbol.asyncIterator) },
  { name: "an iterator", fix: COLLECT_IT, fits: isIterator },
  { name: "an observable", fix: COLLECT_IT, fits: (value) => can(value, "subscribe", "pipe") },
];

export function liveKindOf(value: unknown): LiveKind | undefined {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  return KINDS.find(({ fits }) => fits(value));
}

export class LiveThingError extends TypeError {
  /** Such as "result.request is an HTTP request". */
  readonly finding: string;

  constructor(path: string, kind: LiveKind) {
    const finding = `${cutText(path, MAX_PATH_CHARS)} is ${kind.name}`;
    super(`${finding}, which is not data. The tool's code should ${kind.fix}.`);
    this.finding = finding;
  }
}
