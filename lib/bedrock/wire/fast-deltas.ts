// Four fifths of a delta's cost is the SDK's generic decoding. This reads the common ones itself, straight from the
// response's body, and leaves every other frame to the SDK: also any that is damaged, so its errors stay the SDK's.
import { crc32 } from "node:zlib";
import type {
  ContentBlockDelta,
  ConverseStreamCommand,
  ConverseStreamOutput,
} from "@aws-sdk/client-bedrock-runtime";
import { isRecord, parseJson } from "../../support/values.js";

/** A frame has its length, its headers' length and their checksum, then headers and payload, then one more checksum. */
const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;

/** Each is the length of its name, the name, 7 for a string, the length of its value in two bytes, and the value. */
const DELTA_HEADERS = [
  "\x0b:event-type\x07\x00\x11contentBlockDelta",
  "\x0d:content-type\x07\x00\x10application/json",
  "\x0d:message-type\x07\x00\x05event",
];
const DELTA_HEADER_BYTES = DELTA_HEADERS.join("").length;

type OnEvent = (event: ConverseStreamOutput) => void;

/** Reads the stream of one command. */
export class FastDeltas {
  #framesLeftToSdk = 0;
  #eventsFromSdk = 0;
  #sdkIterator: unknown;
  /** Takes the deltas that go past the SDK, while any may. */
  #bypass: OnEvent | undefined;

  /** A test double's command may have no middleware. */
  constructor({ middlewareStack }: Partial<ConverseStreamCommand>) {
    // The SDK's deserialiser stands between these two.
    middlewareStack?.add(
      (next) => async (args) => {
        const result = await next(args);
        this.#sdkIterator = result.output?.stream?.[Symbol.asyncIterator];
        return result;
      },
      { step: "deserialize", priority: "high" },
    );
    middlewareStack?.add(
      (next) => async (args) => {
        const result = await next(args);
        this.#framesLeftToSdk = 0;
        this.#eventsFromSdk = 0;
        this.#bypass = undefined;
        const response = result.response as { statusCode: number; body?: Partial<AsyncIterable<Uint8Array>> };
        if (response.statusCode === 200 && response.body?.[Symbol.asyncIterator]) {
          response.body = this.#withoutDeltas(response.body as AsyncIterable<Uint8Array>);
        }
        return result;
      },
      { step: "deserialize", priority: "low" },
    );
  }

  /** Gives all of a stream's events to `onEvent` in order, whoever decodes them. */
  async read(stream: AsyncIterable<ConverseStreamOutput> | undefined, onEvent: OnEvent): Promise<void> {
    // A middleware or a tracer that has wrapped the stream must see every delta.
    if (stream?.[Symbol.asyncIterator] === this.#sdkIterator) this.#bypass = onEvent;
    for await (const event of stream ?? []) {
      this.#eventsFromSdk++;
      onEvent(event);
    }
  }

  get eventsFromSdk(): number {
    return this.#eventsFromSdk;
  }

  async *#withoutDeltas(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let chunks: Uint8Array[] = [];
    let held = 0;
    let needed = PRELUDE_BYTES;
    for await (const chunk of body) {
      chunks.push(chunk);
      held += chunk.length;
      if (held < needed) continue;

      let rest = Buffer.concat(chunks);
      for (needed = frameLength(rest); needed <= rest.length; needed = frameLength(rest)) {
        const frame = rest.subarray(0, needed);
        rest = rest.subarray(needed);
        // A delta must not overtake an event that the SDK has yet to give.
        const isInTurn = this.#eventsFromSdk === this.#framesLeftToSdk;
        const event = this.#bypass && isInTurn ? deltaIn(frame) : undefined;
        if (event) this.#bypass?.(event);
        else {
          this.#framesLeftToSdk++;
          yield frame;
        }
      }
      chunks = [rest];
      held = rest.length;
    }
    if (held > 0) yield Buffer.concat(chunks);
  }
}

/** How many bytes the next frame needs. If its length cannot be trusted, all that there is counts as that frame. */
function frameLength(bytes: Buffer): number {
  if (bytes.length < PRELUDE_BYTES) return PRELUDE_BYTES;
  const isIntact = crc32(bytes.subarray(0, 8)) === bytes.readUInt32BE(8);
  return isIntact ? Math.max(bytes.readUInt32BE(0), PRELUDE_BYTES) : bytes.length;
}

function deltaIn(frame: Buffer): ConverseStreamOutput | undefined {
  const payloadStart = PRELUDE_BYTES + DELTA_HEADER_BYTES;
  const payloadEnd = frame.length - CHECKSUM_BYTES;
  if (payloadEnd < payloadStart || frame.readUInt32BE(4) !== DELTA_HEADER_BYTES) return undefined;
  const headers = frame.toString("latin1", PRELUDE_BYTES, payloadStart);
  if (!DELTA_HEADERS.every((header) => headers.includes(header))) return undefined;
  if (crc32(frame.subarray(0, payloadEnd)) !== frame.readUInt32BE(payloadEnd)) return undefined;

  const payload = parseJson(frame.toString("utf8", payloadStart, payloadEnd));
  if (!isRecord(payload)) return undefined;
  const { contentBlockIndex, delta } = payload;
  return typeof contentBlockIndex === "number" && isCommon(delta)
    ? { contentBlockDelta: { contentBlockIndex, delta } }
    : undefined;
}

/** Text, a call's input or a thought. In these the SDK has nothing to convert. */
function isCommon(delta: unknown): delta is ContentBlockDelta {
  const piece =
    onlyMember(delta, "text") ??
    onlyMember(onlyMember(delta, "toolUse"), "input") ??
    onlyMember(onlyMember(delta, "reasoningContent"), "text");
  return typeof piece === "string";
}

function onlyMember(value: unknown, key: string): unknown {
  return isRecord(value) && Object.keys(value).length === 1 ? value[key] : undefined;
}
