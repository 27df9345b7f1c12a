import type {
  Citation,
  ContentBlock,
  ContentBlockDelta,
  ContentBlockStart,
  ConverseResponse,
  ConverseStreamOutput,
  ImageSource,
  ToolResultContentBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { asDocument } from "../../support/converse/blocks.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { parseJson } from "../../support/values.js";
import { MalformedReply, OversizedReply } from "../refusals/failures.js";

/** A piece of a reply, as it arrives. */
export type Delta =
  /** `index` is the place of its block in the reply. */
  | { type: "text"; delta: string; index: number }
  | { type: "reasoning"; delta: string; index: number }
  | { type: "tool_input"; toolUseId: string; name: string; delta: string };

export type OnDelta = (delta: Delta) => void;

const MAX_REPLY_BYTES = 32 * 2 ** 20;
/** Less than any real frame. It is counted so that endless empty events reach the limit too. */
const BYTES_PER_EVENT = 32;

interface Draft {
  start?: ContentBlockStart;
  isStopped: boolean;
  /** Its place in the reply, once it holds something. Bedrock also numbers blocks that stay empty. */
  place?: number;
  /** Text, or a call's input. */
  text: string;
  reasoning?: { text: string; signature?: string };
  /** Redacted reasoning, or an image. */
  bytes: Uint8Array[];
  imageSource?: ImageSource;
  citations: Citation[];
  result: ToolResultContentBlock[];
}

/** Builds from a stream's events the response that Converse would have given. */
export class ReplyAssembler {
  readonly #drafts = new Map<number, Draft>();
  #current: Draft | undefined;
  #ending: Partial<ConverseResponse> = {};
  #places = 0;
  #events = 0;
  /** Of what the model has written so far. */
  writtenBytes = 0;

  constructor(private readonly onDelta: OnDelta) {}

  get isComplete(): boolean {
    return this.#ending.stopReason !== undefined;
  }

  /** Models send nothing for minutes while they write a long input or think. */
  get mayBeSilent(): boolean {
    const draft = this.#current;
    return (
      !this.isComplete &&
      !!draft &&
      !draft.isStopped &&
      (!!draft.start || !!draft.reasoning || draft.bytes.length > 0)
    );
  }

  add(event: ConverseStreamOutput): void {
    const { contentBlockDelta: piece, contentBlockStart: opening, contentBlockStop: closing } = event;
    this.#events++;
    this.#checkSize();
    if (piece?.delta) this.#extend(this.#draft(piece.contentBlockIndex), piece.delta);
    else if (opening) this.#start(opening.contentBlockIndex, opening.start);
    else if (closing) this.#stop(this.#draft(closing.contentBlockIndex));
    else this.#ending = { ...this.#ending, ...event.messageStop, ...event.metadata };
  }

  response(): ConverseResponse {
    // The SDK's HTTP/2 handler ends a broken stream just as it ends a whole one.
    if (!this.isComplete) throw new Error("The stream ended before the reply did");
    const content = [...this.#drafts].sort(([a], [b]) => a - b).flatMap(([, draft]) => toBlocks(draft));
    return { ...this.#ending, output: { message: { role: "assistant", content } } } as ConverseResponse;
  }

  #draft(index = 0): Draft {
    let draft = this.#drafts.get(index);
    if (!draft)
      this.#drafts.set(index, (draft = { isStopped: false, text: "", bytes: [], citations: [], result: [] }));
    return (this.#current = draft);
  }

  #start(index = 0, start: ContentBlockStart | undefined): void {
    if (!start?.toolUse && !start?.toolResult && !start?.image) return;
    // Sharing an index would mix two blocks, and one call could run on the other's input.
    const earlier = this.#drafts.get(index);
    if (earlier) this.#drafts.set(index - 1 / (this.#drafts.size + 1), earlier).delete(index);
    const draft = this.#draft(index);
    draft.start = start;
    this.#placeOf(draft);
  }

  #placeOf(draft: Draft): number {
    return (draft.place ??= this.#places++);
  }

  #stop(draft: Draft): void {
    draft.isStopped = true;
    // A call with no input has no delta of its own, and a reader must still hear of it.
    if (draft.text === "") this.#announceInput(draft, "{}");
  }

  #announceInput({ start }: Draft, delta: string): void {
    const { toolUseId = "", name = "", type } = start?.toolUse ?? {};
    if (start?.toolUse && type !== "server_tool_use")
      this.onDelta({ type: "tool_input", toolUseId, name, delta });
  }

  #extend(draft: Draft, delta: ContentBlockDelta): void {
    const { text, toolUse, reasoningContent: reasoning, citation, toolResult, image } = delta;
    const call = draft.start?.toolUse;
    if (text === "") return;
    if (!!toolUse !== !!call) throw new MalformedReply("a stream mixed a call's input with another block");
    const index = this.#placeOf(draft);
    if (text) {
      draft.text += this.#counted(text);
      this.onDelta({ type: "text", delta: text, index });
    } else if (toolUse?.input) {
      draft.text += this.#counted(toolUse.input);
      this.#announceInput(draft, toolUse.input);
    } else if (reasoning?.redactedContent) {
      draft.bytes.push(this.#counted(reasoning.redactedContent));
    } else if (reasoning) {
      const thought = (draft.reasoning ??= { text: "" });
      thought.text += this.#counted(reasoning.text ?? "");
      if (reasoning.signature)
        thought.signature = (thought.signature ?? "") + this.#counted(reasoning.signature);
      if (reasoning.text) this.onDelta({ type: "reasoning", delta: reasoning.text, index });
    } else if (image) {
      if (image.error) draft.text += this.#counted(`[The image failed: ${image.error.message}]`);
      if (image.source?.bytes) draft.bytes.push(this.#counted(image.source.bytes));
      else draft.imageSource ??= image.source;
    } else if (citation ?? toolResult) {
      this.#counted(JSON.stringify(delta, (_, value: unknown) => (typeof value === "bigint" ? 0 : value)));
      if (citation) draft.citations.push(citation as Citation);
      for (const part of toolResult ?? []) extendResult(draft.result, part);
    }
  }

  #counted<Piece extends string | Uint8Array>(piece: Piece): Piece {
    this.writtenBytes += Buffer.byteLength(piece);
    this.#checkSize();
    return piece;
  }

  #checkSize(): void {
    if (this.writtenBytes + this.#events * BYTES_PER_EVENT > MAX_REPLY_BYTES)
      throw new OversizedReply("the reply passed 32 MB and had not ended");
  }
}

function extendResult(result: ToolResultContentBlock[], part: ToolResultContentBlock): void {
  const earlier = result.at(-1)?.text;
  if (earlier === undefined || part.text === undefined) result.push(part);
  else result[result.length - 1] = { text: earlier + part.text };
}

function toBlocks(draft: Draft): ContentBlock[] {
  const { start, text, reasoning, citations } = draft;
  const bytes = draft.bytes.length > 0 ? new Uint8Array(Buffer.concat(draft.bytes)) : undefined;
  if (start?.toolUse) return [{ toolUse: { ...start.toolUse, input: asDocument(inputOf(draft)) } }];
  if (start?.toolResult) return [{ toolResult: { ...start.toolResult, content: draft.result } }];
  if (start?.image)
    return [text ? { text } : { image: { ...start.image, source: bytes ? { bytes } : draft.imageSource } }];

  const blocks: ContentBlock[] = [];
  if (reasoning) blocks.push({ reasoningContent: { reasoningText: reasoning } });
  if (bytes) blocks.push({ reasoningContent: { redactedContent: bytes } });
  if (citations.length > 0)
    blocks.push({ citationsContent: { ...(text && { content: [{ text }] }), citations } });
  else if (text) blocks.push({ text });
  return blocks;
}

/** Input that cannot be used stays a string, which no tool is ever run on. */
function inputOf({ text, isStopped }: Draft): unknown {
  if (text.trim() === "") return isStopped ? {} : text;
  const input = parseJson(text);
  return input === undefined || isTooDeep(input) ? text : input;
}
