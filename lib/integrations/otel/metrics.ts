import type { Attributes, Meter } from "@opentelemetry/api";

/** The conventions' buckets: powers of 4 tokens, and 10 ms doubled again and again. */
const TOKEN_BUCKETS = Array.from({ length: 14 }, (_, power) => 4 ** power);
const SECOND_BUCKETS = Array.from({ length: 14 }, (_, power) => 0.01 * 2 ** power);

/** No other attribute is recorded, since an id for each conversation would make a series for each. */
const DIMENSIONS = [
  "gen_ai.operation.name",
  "gen_ai.provider.name",
  "gen_ai.request.model",
  "gen_ai.response.model",
  "error.type",
];

/** Records one model call, from the attributes of its span. */
export function recordModelCall(meter: Meter, attributes: Attributes, seconds: number): void {
  const dimensions = Object.fromEntries(
    Object.entries(attributes).filter(([name]) => DIMENSIONS.includes(name)),
  );
  const histogram = (name: string, unit: string, explicitBucketBoundaries: number[]) =>
    meter.createHistogram(name, { unit, advice: { explicitBucketBoundaries } });

  histogram("gen_ai.client.operation.duration", "s", SECOND_BUCKETS).record(seconds, dimensions);
  const tokens = histogram("gen_ai.client.token.usage", "{token}", TOKEN_BUCKETS);
  for (const type of ["input", "output"]) {
    const count = attributes[`gen_ai.usage.${type}_tokens`];
    if (typeof count === "number") tokens.record(count, { ...dimensions, "gen_ai.token.type": type });
  }
}
