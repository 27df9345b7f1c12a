export const AT_TOKENS = 20_000;
export const BYTES_PER_TOKEN = 3;
export const HEAP_MB = 256;

/** The counts of turns after which the chat is measured. */
export const AGES = [200, 2000, 20_000];
export const CONVERSATION_ID = "user-7#old-chat";
export const WARM_UP_TURNS = 100;
export const MIN_MEASURED_TURNS = 100;

export const SIZES = { question: 200, answer: 600, summary: 3000 };
/** One turn in so many has no tool step. */
export const NO_TOOL_EVERY = 5;
/** Images get rarer as the chat is built, to keep its log small enough to copy. They never do in measured turns. */
export const IMAGES = { every: 20, rareAfter: 2000, rareEvery: 200 };

export const STEP_COUNTS = { few: 10, many: 500 };
export const APPROVALS = 300;
/** One decision is too short to time, so the first and the last are each the mean of so many. */
export const DECISIONS_PER_END = 20;

export const ENTRY_POINT_NAMES = ["runConversation", "chatResponse"];
