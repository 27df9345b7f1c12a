// A schema's default or transform may give another value each time, and an approval is for the value that was shown.
import { fingerprint } from "../support/json/fingerprint.js";
import { toJsonText } from "../support/json/json-text.js";
import { isRecord, mapValues } from "../support/values.js";

/** A validated input as a pause keeps it. A transform may give a `Set` or a `Map`, which must not become `{}`. */
export function asShown(input: unknown): Record<string, unknown> {
  return JSON.parse(toJsonText(input)) as Record<string, unknown>;
}

export function looksLike(input: unknown, shown: unknown): boolean {
  return fingerprint(asShown(input)) === fingerprint(asShown(shown));
}

/** A valid input that looks as `shown` does, if the schema can still give one. */
export async function validateAsShown(
  validate: (input: Record<string, unknown>) => unknown,
  written: Record<string, unknown>,
  shown: Record<string, unknown>,
): Promise<{ input: unknown } | undefined> {
  // The first serves where a transform must not be applied twice.
  for (const candidate of [withGapsFrom(written, asShown(shown)), asShown(shown)]) {
    try {
      const input = await validate(candidate as Record<string, unknown>);
      if (looksLike(input, shown)) return { input };
    } catch {
      // This candidate is invalid, and the next may not be.
    }
  }
  return undefined;
}

function withGapsFrom(written: unknown, shown: unknown): unknown {
  if (Array.isArray(written) && Array.isArray(shown))
    return written.map((item, index) => withGapsFrom(item, shown[index]));
  if (!isRecord(written) || !isRecord(shown)) return written;
  return { ...shown, ...mapValues(written, (member, key) => withGapsFrom(member, shown[key])) };
}
