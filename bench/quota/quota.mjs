export const THROTTLED = {
  status: 429,
  headers: { "content-type": "application/json", "x-amzn-errortype": "ThrottlingException" },
  body: JSON.stringify({ message: "Too many tokens, please wait before trying again." }),
};

/** A bucket that holds a second's worth of requests, starts full, and refills continuously. */
export function startQuota({ perSecond, replyMs }) {
  let left = perSecond;
  let filledAt = performance.now();
  return {
    replyMs,
    throttled: 0,
    admits() {
      const now = performance.now();
      left = Math.min(left + ((now - filledAt) / 1000) * perSecond, perSecond);
      filledAt = now;
      const isAdmitted = left >= 1;
      if (isAdmitted) left--;
      else this.throttled++;
      return isAdmitted;
    },
  };
}
