export type { RetryPolicy } from "../support/retries.js";
