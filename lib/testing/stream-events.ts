import type { ContentBlock, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";

type StreamEvent = [name: string, payload: object];

/** The events in which Bedrock would stream this response. */
export function* streamEvents(
  response: ConverseResponse,
  chunkSize: number | number[] = 16,
): Generator<StreamEvent> {
  const { output, stopReason, usage, metrics, trace } = response;
  const sizes = [chunkSize].flat();
  let turn = 0;
  function* chunks<Whole extends string | Uint8Array>(whole: Whole | undefined): Generator<Whole> {
    for (let start = 0; whole && start < whole.length;) {
      const end = start + Math.max(1, sizes[turn++ % sizes.length] ?? 1);
      yield whole.slice(start, end) as Whole;
      start = end;
    }
  }

  function* deltasOf({
    text,
    toolUse,
    toolResult,
    reasoningContent: reasoning,
    citationsContent: cited,
    image,
  }: ContentBlock) {
    if (text === "") yield { text };
    for (const citation of cited?.citations ?? []) yield { citation };
    for (const piece of chunks(text ?? cited?.content?.map((part) => part.text).join("")))
      yield { text: piece };
    const input = typeof toolUse?.input === "string" ? toolUse.input : JSON.stringify(toolUse?.input);
    for (const piece of chunks(input)) yield { toolUse: { input: piece } };
    for (const part of toolResult?.content ?? []) yield { toolResult: [part] };
    for (const piece of chunks(reasoning?.reasoningText?.text)) yield { reasoningContent: { text: piece } };
    for (const signature of chunks(reasoning?.reasoningText?.signature))
      yield { reasoningContent: { signature } };
    for (const redactedContent of chunks(reasoning?.redactedContent))
      yield { reasoningContent: { redactedContent } };
    for (const bytes of chunks(image?.source?.bytes)) yield { image: { source: { bytes } } };
  }

  yield ["messageStart", { role: "assistant" }];
  for (const [contentBlockIndex, block] of (output?.message?.content ?? []).entries()) {
    const start = startOf(block);
    if (start) yield ["contentBlockStart", { contentBlockIndex, start }];
    for (const delta of deltasOf(block)) yield ["contentBlockDelta", { contentBlockIndex, delta }];
    yield ["contentBlockStop", { contentBlockIndex }];
  }
  yield ["messageStop", { stopReason }];
  yield ["metadata", { usage, metrics, trace }];
}

/** Text, reasoning and citations have no start event. */
function startOf({ toolUse, toolResult, image }: ContentBlock): object | undefined {
  if (toolUse) return { toolUse: { ...toolUse, input: undefined } };
  if (toolResult) return { toolResult: { ...toolResult, content: undefined } };
  return image && { image: { format: image.format } };
}
