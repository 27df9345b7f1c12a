export const CACHE_POINT = { bedrock: { cachePoint: { type: "default" } } };

/** A step's messages carry over to the next, so the point of the step before is taken off. */
export function withNewestCached(messages) {
  return messages.map((message, index) => ({
    ...message,
    providerOptions: index === messages.length - 1 ? CACHE_POINT : undefined,
  }));
}
