export interface TemporaryCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration: Date;
}

/** The form in which the SDK takes a provider that keeps its own credentials. */
export interface RenewingProvider {
  (options?: { forceRefresh?: boolean }): Promise<TemporaryCredentials>;
  /** Without it the SDK puts a cache of its own in front, which hides `invalidate`. */
  memoized: true;
  /** The SDK calls it when a service says that these credentials have expired. */
  invalidate(rejected: { accessKeyId: string }): void;
}

const RENEW_AHEAD_MS = 5 * 60_000;

const lastsFor = ({ expiration }: TemporaryCredentials, ms: number) => expiration.getTime() > Date.now() + ms;

/**
 * Keeps credentials until they are about to expire or are rejected. Simultaneous requests share one renewal.
 *
 * The SDK's caches do not do instead. A client's cannot be invalidated, and fails when an early renewal does.
 * A recent provider's answers one failed renewal with a warning on the console and a minute of expired credentials.
 */
export function renewingCredentials(obtain: () => Promise<TemporaryCredentials>): RenewingProvider {
  let kept: TemporaryCredentials | undefined;
  let renewal: Promise<TemporaryCredentials> | undefined;

  async function renew(): Promise<TemporaryCredentials> {
    try {
      kept = await obtain();
      return kept;
    } catch (error) {
      // An early renewal that fails is no reason to give up credentials that still work.
      if (kept && lastsFor(kept, 0)) return kept;
      throw error;
    }
  }

  async function provide(options?: { forceRefresh?: boolean }): Promise<TemporaryCredentials> {
    if (kept && lastsFor(kept, RENEW_AHEAD_MS) && !options?.forceRefresh) return kept;
    renewal ??= renew().finally(() => {
      renewal = undefined;
    });
    return renewal;
  }

  function invalidate(rejected: { accessKeyId: string }): void {
    // A slow request may report credentials that have been replaced since.
    if (rejected.accessKeyId === kept?.accessKeyId) kept = undefined;
  }

  return Object.assign(provide, { memoized: true as const, invalidate });
}
