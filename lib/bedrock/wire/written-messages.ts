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

interface Arguments {
  input: ConverseRequest;
  request?: { body: string | Uint8Array };
}

/** A whole request, with the messages that were written before and those that the SDK is given. */
interface Divided {
  input: ConverseRequest;
  known: Map<Message, Buffer>;
  fresh: Message[];
}

type Handler = (args: Arguments) => Promise<unknown>;

/** The messages of the latest request of one run, as the SDK wrote them. */
export class WrittenMessages {
  /** Each message's JSON. Cache points move, so what is new need not be at the end. */
  #latest = new Map<Message, Buffer>();

  serve<Output extends ServiceOutputTypes>(
    middlewareStack: $Command<ConverseRequest, Output, unknown>["middlewareStack"],
  ): void {
    let divided: Divided | undefined;

    const divide = (next: Handler) => async (args: Arguments) => {
      const { input } = args;
      const { messages = [] } = input;
      const known = this.#latest;
      const fresh = messages.filter((message) => !known.has(message));
      divided = { input, known, fresh };
      try {
        return await next({
          ...args,
          input: { ...input, messages: [DIVIDER, ...fresh.flatMap((message) => [message, DIVIDER])] },
        });
      } catch (error) {
        if (!(error instanceof UnclearDividers)) throw error;
        divided = undefined;
        return next(args);
      }
    };

    const complete = (next: Handler) => (args: Arguments) => {
      const { request } = args;
      if (!divided || !request) return next(args);
      request.body = this.#wholeBody(bytesOf(request.body), divided);
      return next({ ...args, input: divided.input });
    };

    middlewareStack.addRelativeTo(divide as never, BEFORE_SERIALISER);
    middlewareStack.addRelativeTo(complete as never, AFTER_SERIALISER);
  }

  /** The body that the SDK would have written for all of the messages. */
  #wholeBody(dividedBody: Buffer, { input: { messages = [] }, known, fresh }: Divided): Buffer {
    const [head, ...pieces] = split(dividedBody, DIVIDER_JSON);
    const tail = pieces.pop();
    if (!head || !tail || pieces.length !== fresh.length) throw new UnclearDividers();

    // A piece has a comma on each side, and keeps the first. It is copied, so as not to hold on to the rest of its body.
    const written = new Map<Message, Buffer>(
      fresh.map((message, index) => [message, Buffer.from(pieces[index]!.subarray(0, -1))]),
    );
    const list = messages.map((message, index) => {
      const json = written.get(message) ?? known.get(message)!;
      written.set(message, json);
      return index === 0 ? json.subarray(1) : json;
    });
    this.#latest = written;
    return Buffer.concat([head, ...list, tail]);
  }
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
