export const BYTES_PER_TOKEN = 4;

/** A request's blocks in the order in which the cache sees them, cache points included. */
export function blocksOf({ toolConfig, system = [], messages }) {
  const within = (place, blocks) => blocks.map((block) => ({ place, block }));
  return [
    ...within("tools", toolConfig?.tools ?? []),
    ...within("system", system),
    ...messages.flatMap(({ role, content }) => within(role, content)),
  ];
}

/** What a model reads of a block. Text is not escaped, so JSON costs the same as text or as a `json` block. */
export function textOf({ text, json, toolSpec, toolUse, toolResult }) {
  if (toolResult) return [toolResult.toolUseId, ...toolResult.content.map(textOf)].join("\n");
  return text ?? JSON.stringify(json ?? toolSpec ?? toolUse);
}

export const tokensOf = (block) => Math.ceil(Buffer.byteLength(textOf(block)) / BYTES_PER_TOKEN);
