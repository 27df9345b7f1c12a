// Every request repeats the history, and the SDK would serialise all of it again. So it is given only the messages that
// are new, with a divider around each, and the bytes of the others are taken from the request before.
// A message is known by its identity, so it must not change once it has been sent.
import type { $Command, ConverseRequest, Message, ServiceOutputTypes } from "@aws-sdk/client-bedrock-runtime";

const DIVIDER_JSON = '{"role":"divider"}';
const DIVIDER = /* @__PURE__ */ JSON.parse(DIVIDER_JSON) as Message;

/** No other middleware stands between the two of ours, so none sees a divider. */
const BEFORE_SERIALISER = { relation: "before", toMiddleware: "serializerMiddleware" } as const;
const AFTER_SERIALISER = { ...BEFORE_SERIALISER, relation: "after" } as const;

/** The request's own data holds what looks like a divider, or the SDK has written them in another way. */
class UnclearDividers extends Error {}

interface Written {
  messages: Message[];
  /** Their JSON, with commas between them. */
  bytes: Buffer;
  /** For each message, where it ends in `bytes`. */
  ends: number[];
}

interface Arguments {
  input: ConverseRequest;
  request?: { body: string | Uint8Array };
}

type Handler = (args: Arguments) => Promise<unknown>;

/** The messages of the latest request of one run, as the SDK wrote them. */
export class WrittenMessages {
  #latest: Written = { messages: [], bytes: Buffer.alloc(0), ends: [] };

  serve<Output extends ServiceOutputTypes>(
    middlewareStack: $Command<ConverseRequest, Output, unknown>["middlewareStack"],
  ): void {
    let divided: { input: ConverseRequest; kept: Written } | undefined;

    const divide = (next: Handler) => async (args: Arguments) => {
      const { input } = args;
      const { messages = [] } = input;
      const kept = sharedStart(this.#latest, messages);
      const fresh = messages.slice(kept.messages.length).flatMap((message) => [message, DIVIDER]);
      divided = { input, kept };
      try {
        return await next({ ...args, input: { ...input, messages: [DIVIDER, ...fresh] } });
      } catch (error) {
        if (!(error instanceof UnclearDividers)) throw error;
        divided = undefined;
        return next(args);
      }
    };

    const complete = (next: Handler) => (args: Arguments) => {
      const { request } = args;
      if (!divided || !request) return next(args);
      const { input, kept } = divided;
      request.body = this.#wholeBody(bytesOf(request.body), kept, input.messages ?? []);
      return next({ ...args, input });
    };

    middlewareStack.addRelativeTo(divide as never, BEFORE_SERIALISER);
    middlewareStack.addRelativeTo(complete as never, AFTER_SERIALISER);
  }

  /** The body that the SDK would have written for all of the messages. */
  #wholeBody(dividedBody: Buffer, kept: Written, messages: Message[]): Buffer {
    const [head, ...pieces] = split(dividedBody, DIVIDER_JSON);
    const tail = pieces.pop();
    if (!head || !tail || kept.messages.length + pieces.length !== messages.length)
      throw new UnclearDividers();

    const list = [kept.bytes];
    const ends = [...kept.ends];
    for (const piece of pieces) {
      const start = ends.at(-1) ?? 0;
      // A piece has a comma on each side. It keeps the first, unless it starts the list.
      const json = piece.subarray(start === 0 ? 1 : 0, -1);
      list.push(json);
      ends.push(start + json.length);
    }
    const body = Buffer.concat([head, ...list, tail]);
    this.#latest = { messages, bytes: body.subarray(head.length), ends };
    return body;
  }
}

/** As much of what is written as `messages` begin with. */
function sharedStart(written: Written, messages: Message[]): Written {
  const firstNew = messages.findIndex((message, index) => message !== written.messages[index]);
  const count = firstNew < 0 ? messages.length : firstNew;
  return {
    messages: messages.slice(0, count),
    bytes: written.bytes.subarray(0, written.ends[count - 1] ?? 0),
    ends: written.ends.slice(0, count),
  };
}

/** Older SDKs write a string. */
function bytesOf(body: string | Uint8Array): Buffer {
  return typeof body === "string"
    ? Buffer.from(body)
    : Buffer.from(body.buffer, body.byteOffset, body.byteLength);
}

function split(bytes: Buffer, divider: string): Buffer[] {
  const pieces = [];
  let start = 0;
  for (let end = bytes.indexOf(divider); end >= 0; end = bytes.indexOf(divider, start)) {
    pieces.push(bytes.subarray(start, end));
    start = end + divider.length;
  }
  return [...pieces, bytes.subarray(start)];
}
