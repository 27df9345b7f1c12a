/** What a model reads of a block. */
export function textOf({ text, json, toolUse, toolResult }) {
  if (toolResult) return [toolResult.toolUseId, ...toolResult.content.map(textOf)].join("\n");
  return text ?? JSON.stringify(json ?? toolUse) ?? "";
}

export const blocksOf = ({ messages }) => messages.flatMap(({ content }) => content);
