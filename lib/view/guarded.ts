import type { ContentBlock, ImageBlock } from "@aws-sdk/client-bedrock-runtime";
import { isWords, type View, type ViewBlock } from "./blocks.js";
import { withStaleBefore } from "./view.js";

/**
 * A guardrail judges all of a request as the user's, unless some of it is marked as `guardContent`. So where the view
 * holds text of ours, which may quote a tool, the users' own text and images are marked.
 */
export function withWordsGuarded(
  blocks: View,
  { quotesResults, takesImage }: { quotesResults: boolean; takesImage: (image: ImageBlock) => boolean },
): View {
  const isOurs = (item: ViewBlock) =>
    item.block.toolResult
      ? quotesResults
      : !mayBeUsers(item) && (item.isRewritten || item.part.kind !== "reply");
  const first = blocks.find((item) => !item.block.cachePoint && !item.block.toolUse && isOurs(item));
  if (!first || blocks.some(({ block }) => block.guardContent)) return blocks;

  return withStaleBefore(first.id, blocks).map((item) => {
    if (!mayBeUsers(item) || item.part.kind === "system") return item;
    const { text, image } = item.block;
    if (text) return { ...item, block: { guardContent: { text: { text } } } };
    const isGuardable = (image?.format === "png" || image?.format === "jpeg") && image.source?.bytes;
    return isGuardable && takesImage(image)
      ? { ...item, block: { guardContent: { image } } as ContentBlock }
      : item;
  });
}

/** What only looks like a correction of ours must not get past the guardrail. */
function mayBeUsers(item: ViewBlock): boolean {
  return !item.isRewritten && (isWords(item) || (item.part.kind === "correction" && !!item.part.ownFields));
}
