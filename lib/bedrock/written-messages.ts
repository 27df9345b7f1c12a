// Every request repeats the history, and the SDK would serialise all of it again. So it is given only the messages that
// are new, with a divider around each, and the bytes of the others are taken from the request before.
// A message is known by its identity, so it must not change once it has been sent.
import type { Message, ServiceOutputTypes } from "@aws-sdk/client-bedrock-runtime";
import type { MiddlewareStack } from "./shared-client.js";

const DIVIDER_JSON = '{"role":"divider"}';
const DIVIDER = /* @__PURE__ */ JSON.parse(DIVIDER_JSON) as Message;

/** The request's own data holds what looks like a divider, or the SDK has written them in another way. */
class UnclearDividers extends Error {}

/** Serves the requests that pass through one command's middleware, one at a time. */
export function writeMessagesOnce<Output extends ServiceOutputTypes>(
  middlewareStack: MiddlewareStack<Output>,
): void {
  const written = new WrittenMessages();
  let isDivided = false;

  // The SDK's serialiser stands between these two.
  middlewareStack.add(
    (next) => async (args) => {
      const { input } = args;
      isDivided = true;
      try {
        return await next({ ...args, input: { ...input, messages: written.newIn(input.messages) } });
      } catch (error) {
        if (!(error instanceof UnclearDividers)) throw error;
        isDivided = false;
        return next(args);
      }
    },
    { step: "serialize", priority: "high" },
  );
  middlewareStack.add(
    (next) => (args) => {
      const request = args.request as { body: string | Uint8Array };
      if (isDivided) request.body = written.complete(bytesOf(request.body));
      return next(args);
    },
    { step: "build", priority: "high" },
  );
}

class WrittenMessages {
  #messages: Message[] = [];
  /** The JSON of those that have been written, with commas between them. */
  #bytes: Buffer = Buffer.alloc(0);
  /** For each of those, where it ends in `#bytes`. */
  #ends: number[] = [];

  /** What the SDK has to write for the next request: its messages from the first that differs, among dividers. */
  newIn(messages: Message[] = []): Message[] {
    const firstNew = messages.findIndex((message, index) => message !== this.#messages[index]);
    this.#ends = this.#ends.slice(0, firstNew < 0 ? messages.length : firstNew);
    this.#messages = messages;
    const divided = [DIVIDER];
    for (const message of messages.slice(this.#ends.length)) divided.push(message, DIVIDER);
    return divided;
  }

  /** The body that the SDK would have written for all of the messages. */
  complete(dividedBody: Buffer): Buffer {
    const [head, ...pieces] = split(dividedBody, DIVIDER_JSON);
    const tail = pieces.pop();
    if (!head || !tail || this.#ends.length + pieces.length !== this.#messages.length)
      throw new UnclearDividers();

    let end = this.#ends.at(-1) ?? 0;
    const list = [this.#bytes.subarray(0, end)];
    for (const piece of pieces) {
      // A piece has a comma on each side. It keeps the first, unless it starts the list.
      const json = piece.subarray(end === 0 ? 1 : 0, -1);
      list.push(json);
      end += json.length;
      this.#ends.push(end);
    }
    const body = Buffer.concat([head, ...list, tail]);
    this.#bytes = body.subarray(head.length);
    return body;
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
