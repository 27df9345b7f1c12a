import type {
  ApplyGuardrailRequest,
  BedrockRuntimeClient,
  ContentBlock,
  ConverseRequest,
  ConverseTrace,
  Message,
  StopReason,
  TokenUsage,
  ToolUseBlock,
} from "@aws-sdk/client-bedrock-runtime";

/** A request as the endpoint received it, with its bytes decoded. */
export interface LocalRequest extends ConverseRequest {
  modelId: string;
  messages: Message[];
  operation: "converse" | "converse-stream";
  headers: Record<string, string | string[] | undefined>;
  /** Bedrock's message, if the request broke one of its rules. The script never sees such a request. */
  refusal?: string;
  /** What its reply reported, unless that was an error. */
  usage?: TokenUsage;
}

/** An error by its name, such as `ThrottlingException`. The status follows from the name unless it is given. */
export type LocalError =
  string | { name: string; message?: string; status?: number; headers?: Record<string, string> };

/** A call's id is made up if it is left out. In a stream, a string as `input` is sent as it is, whole JSON or not. */
export type LocalBlock =
  ContentBlock | { toolUse: Partial<Omit<ToolUseBlock, "input">> & { input?: unknown } };

export interface LocalReply {
  content?: string | LocalBlock[];
  /** Default: `tool_use` if there is a client call, otherwise `end_turn`. */
  stopReason?: StopReason;
  /** Default: about four bytes to a token. With `guardrail_intervened` and no `trace`, no output: the input was blocked. */
  usage?: Partial<TokenUsage>;
  /** What a guardrail or a prompt router did. A stream has it in its metadata event. */
  trace?: ConverseTrace;
  /** Fails the request. */
  error?: LocalError;
  /** Waits before it answers. `Infinity` never answers. */
  stallMs?: number;
  /** Characters or bytes in each delta of a stream; a list is used in turn. Default 16. */
  chunkSize?: number | number[];
  /** Waits this long before each delta of a stream. */
  paceMs?: number;
  /**
   * Breaks a stream after some events: a pause, an exception, a clean early end, or a reset.
   * A reply that is not streamed breaks the same way, halfway through its body.
   */
  midway?: { afterEvents: number } & ({ stallMs: number } | { error: LocalError } | { cut: "end" | "reset" });
  /** The whole body of a 200 response, in place of all the above: JSON, or event-stream frames. */
  body?: string | Uint8Array;
}

/** Text, blocks, or a reply in full. */
export type ScriptedReply = string | LocalBlock[] | LocalReply;

/** `index` counts the requests that the script has been given. */
export type Responder = (request: LocalRequest, index: number) => ScriptedReply | Promise<ScriptedReply>;

/** One reply for each accepted request, in order, or a function of the request. */
export type Script = readonly (ScriptedReply | Responder)[] | Responder;

export interface LocalGuardrailRequest extends ApplyGuardrailRequest {
  /** All the text of its content. */
  text: string;
}

/** `mask` has, by label, a text or a global pattern: `{ EMAIL: /\S+@\S+/g }` puts `{EMAIL}` in the place of each match. */
export type LocalVerdict =
  "pass" | "block" | { mask: Record<string, string | RegExp> } | { error: LocalError };

/** One verdict for each request, in order, or a function of the request. */
export type GuardrailScript =
  | readonly LocalVerdict[]
  | ((request: LocalGuardrailRequest, index: number) => LocalVerdict | Promise<LocalVerdict>);

export interface LocalBedrockOptions {
  /** Simulates Bedrock's prompt cache in each reply's `usage`. Entries expire by `Date.now()`. */
  cache?: boolean;
  /** Refuses a request of more input tokens than this, cached ones included. */
  contextTokens?: number;
  /** Bytes of a block's text or JSON that make a token. Default 4. An image is always 1,600 tokens. */
  bytesPerToken?: number;
  /** Answers `ApplyGuardrail`. */
  guardrail?: GuardrailScript;
  /** By model id, the id whose rules apply, for ARNs that hide it: `{ [arn]: "us.writer.palmyra-x5-v1:0" }`. */
  models?: Record<string, string>;
}

export interface LocalBedrock {
  url: string;
  /** From `createClient`, with made-up credentials. */
  client: BedrockRuntimeClient;
  /** Every request so far, refused ones included. */
  requests: LocalRequest[];
  guardrailRequests: LocalGuardrailRequest[];
  /** Connections opened so far. */
  readonly connections: number;
  /** Stops the endpoint, and ends the requests in progress. If a script has thrown, it rejects with that, once. */
  close(): Promise<void>;
}
