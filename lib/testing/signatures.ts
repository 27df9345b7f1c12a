import { createHash } from "node:crypto";
import type { ContentBlock, Message } from "@aws-sdk/client-bedrock-runtime";
import { blocksIn, contentOf, PROVIDER } from "./rules.js";
import type { LocalRequest } from "./types.js";
import { toWireJson } from "./wire.js";

const BINDING_MODELS = /claude-[a-z]+-(5-[1-9]\b|[6-9])/;

/** Remembers the reasoning that the script signed, and refuses it when it comes back changed, as Claude does. */
export class Signatures {
  /** By signature: each text, and each conversation, that it was given for. A script may use one many times. */
  readonly #signed = new Map<string, { texts: Set<string>; conversations: Set<string> }>();
  readonly #digests = new WeakMap<Message, string>();

  issue(request: LocalRequest, reply: ContentBlock[]): void {
    for (const { reasoningContent } of reply) {
      const { text = "", signature } = reasoningContent?.reasoningText ?? {};
      if (!signature) continue;
      const known = this.#signed.get(signature) ?? { texts: new Set(), conversations: new Set() };
      known.texts.add(text);
      known.conversations.add(this.#printsOf(request).at(-1)!);
      this.#signed.set(signature, known);
    }
  }

  *check(request: LocalRequest, model: string): Iterable<string> {
    if (this.#signed.size === 0) return;
    const prints = BINDING_MODELS.test(model) ? this.#printsOf(request) : undefined;
    for (const { block, at, index } of blocksIn(request)) {
      const { text = "", signature = "" } = block.reasoningContent?.reasoningText ?? {};
      const known = this.#signed.get(signature);
      if (known && !known.texts.has(text)) {
        yield `${PROVIDER}${at}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`;
      } else if (known && prints && !known.conversations.has(prints[index]!)) {
        yield `${PROVIDER}${at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
      }
    }
  }

  /** For each message, and for the reply, a fingerprint of all that comes before it. */
  #printsOf({ system = [], toolConfig, messages }: LocalRequest): string[] {
    const hash = createHash("sha256").update(digestOf(toolConfig?.tools ?? []) + digestOf(system));
    const print = () => hash.copy().digest("hex");
    const prints = [print()];
    for (const message of messages) {
      const digest = this.#digests.get(message) ?? digestOf(contentOf(message));
      this.#digests.set(message, digest);
      hash.update(digest);
      prints.push(print());
    }
    return prints;
  }
}

/** Cache points do not count. */
function digestOf(blocks: { cachePoint?: unknown }[]): string {
  const text = toWireJson(blocks.filter((block) => !block.cachePoint));
  return createHash("sha256").update(text).digest("hex");
}
