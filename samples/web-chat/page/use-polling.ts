import { useEffect, useEffectEvent, useState } from "react";

const EVERY_MS = 1000;

/** Fetches `url` at once and then every second. With no `url` it rests, and a reply still on its way is dropped. */
export function usePolling<Value>(url: string | undefined, onValue: (value: Value) => void) {
  const [isOffline, setOffline] = useState(false);
  const report = useEffectEvent(onValue);

  useEffect(() => {
    if (!url) return;
    const left = new AbortController();
    let timer: number | undefined;
    async function poll(url: string) {
      const value = await fetch(url, { signal: left.signal })
        .then((response) => (response.ok ? (response.json() as Promise<Value>) : undefined))
        .catch(() => undefined);
      if (left.signal.aborted) return;
      setOffline(value === undefined);
      if (value !== undefined) report(value);
      timer = window.setTimeout(() => void poll(url), EVERY_MS);
    }
    void poll(url);
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [url]);

  return { isOffline: isOffline && url !== undefined };
}
