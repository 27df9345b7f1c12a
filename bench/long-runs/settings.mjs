/** Its window is a million tokens, so no set-up overflows. */
export const MODEL_ID = "us.anthropic.claude-sonnet-4-6";
export const BYTES_PER_TOKEN = 3;
export const SUMMARY_TOKENS = 1500;
/** Where the set-ups that shorten a history do so. */
export const AT_TOKENS = 80_000;
export const MAX_STEPS = 10_000;
