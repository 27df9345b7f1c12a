import { useEffect, useEffectEvent, useState } from "react";
import { get } from "./api.js";

const EVERY_MS = 1000;

/** Fetches `url` at once and then every second. */
export function usePolling<Value>(url: string, onValue: (value: Value) => void) {
  const [isOffline, setOffline] = useState(false);
  const report = useEffectEvent(onValue);

  useEffect(() => {
    const left = new AbortController();
    let timer: number | undefined;
    async function poll() {
      const value = await get<Value>(url).catch(() => undefined);
      if (left.signal.aborted) return;
      setOffline(value === undefined);
      if (value !== undefined) report(value);
      timer = window.setTimeout(() => void poll(), EVERY_MS);
    }
    void poll();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [url]);

  return { isOffline };
}
