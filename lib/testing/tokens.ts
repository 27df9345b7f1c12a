import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import { contentOf } from "./rules.js";
import type { LocalRequest } from "./types.js";
import { toWireJson } from "./wire.js";

const IMAGE_TOKENS = 1600;

/** A request's blocks in the order in which a model reads them, cache points included. */
export function sectionsOf({ toolConfig, system = [], messages }: LocalRequest) {
  return [
    { place: "tools", blocks: (toolConfig?.tools ?? []) as ContentBlock[] },
    { place: "system", blocks: system as ContentBlock[] },
    ...messages.map((message) => ({ place: `messages.${message.role}`, blocks: contentOf(message) })),
  ];
}

/** The one count of tokens, for usage, the cache and the context limit. */
export class TokenCounter {
  readonly #bytesPerToken: number;
  readonly #counted = new WeakMap<ContentBlock, number>();

  constructor(bytesPerToken: number) {
    this.#bytesPerToken = bytesPerToken;
  }

  ofRequest(request: LocalRequest): number {
    return sectionsOf(request).reduce((sum, { blocks }) => sum + this.ofBlocks(blocks), 0);
  }

  ofBlocks(blocks: ContentBlock[]): number {
    return blocks.reduce((sum, block) => sum + this.ofBlock(block), 0);
  }

  ofBlock(block: ContentBlock): number {
    const tokens = this.#counted.get(block) ?? this.#count(block);
    this.#counted.set(block, tokens);
    return tokens;
  }

  #count(block: ContentBlock): number {
    if (block.cachePoint) return 0;
    if (block.image) return IMAGE_TOKENS;
    if (block.toolResult) {
      const { toolUseId = "", content = [] } = block.toolResult;
      return this.#ofText(toolUseId) + this.ofBlocks(content as ContentBlock[]);
    }
    // Text is not escaped, so JSON costs the same as text or as a `json` block.
    return this.#ofText(block.text ?? toWireJson(Object.values(block)[0] ?? null));
  }

  #ofText(text: string): number {
    return Math.ceil(Buffer.byteLength(text) / this.#bytesPerToken);
  }
}
