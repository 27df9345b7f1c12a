import { createHash } from "node:crypto";
import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { blocksIn, contentOf, PROVIDER } from "./rules.js";
import type { LocalRequest } from "./types.js";
import { toWireJson } from "./wire.js";

const BINDING_MODELS = /claude-[a-z]+-(5-[1-9]\b|[6-9])/;

/** Remembers the reasoning that the script signed, and refuses it when it comes back changed, as Claude does. */
export class Signatures {
  /** By signature: each text, and each conversation, that it was given for. A script may use one many times. */
  readonly #signed = new Map<string, { texts: Set<string>; conversations: Set<string> }>();

  issue(request: LocalRequest, reply: ContentBlock[]): void {
    for (const { reasoningContent } of reply) {
      const { text = "", signature } = reasoningContent?.reasoningText ?? {};
      if (!signature) continue;
      const known = this.#signed.get(signature) ?? { texts: new Set(), conversations: new Set() };
      known.texts.add(text);
      known.conversations.add(fingerprint(request, request.messages.length));
      this.#signed.set(signature, known);
    }
  }

  *check(request: LocalRequest, model: string): Iterable<string> {
    if (this.#signed.size === 0) return;
    for (const { block, at, index } of blocksIn(request)) {
      const { text = "", signature = "" } = block.reasoningContent?.reasoningText ?? {};
      const known = this.#signed.get(signature);
      if (known && !known.texts.has(text)) {
        yield `${PROVIDER}${at}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`;
      } else if (
        known &&
        BINDING_MODELS.test(model) &&
        !known.conversations.has(fingerprint(request, index))
      ) {
        yield `${PROVIDER}${at}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
      }
    }
  }
}

/** Of all that comes before a message. Cache points do not count. */
function fingerprint({ system = [], toolConfig, messages }: LocalRequest, before: number): string {
  const sections = [toolConfig?.tools ?? [], system, ...messages.slice(0, before).map(contentOf)];
  const text = toWireJson(sections.map((blocks) => blocks.filter((block) => !block.cachePoint)));
  return createHash("sha256").update(text).digest("hex");
}
