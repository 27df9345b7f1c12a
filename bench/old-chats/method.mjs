import { quantity } from "../harness/markdown.mjs";
import * as settings from "./settings.mjs";

const { APPROVALS, AT_TOKENS, BYTES_PER_TOKEN, DECISIONS_PER_END, HEAP_MB, IMAGES } = settings;
const { MIN_MEASURED_TURNS, NO_TOOL_EVERY, SIZES, STEP_COUNTS, WARM_UP_TURNS } = settings;

const POINTS = [
  `A turn has a question of ${SIZES.question} bytes with a UUID, a tool step with a 2 KB result, and an answer of ` +
    `${SIZES.answer} bytes. One in ${NO_TOOL_EVERY} has no tool step, and one in ${IMAGES.every} has a 300 KB ` +
    `image. A summary is ${quantity(SIZES.summary)} bytes, and a token is ${BYTES_PER_TOKEN}.`,
  "The chat is built once, by real runs on `memoryStore` that a `model` hook answers, and its entries are copied " +
    `into each database in bulk. After turn ${quantity(IMAGES.rareAfter)} it gets an image in only one turn of ` +
    `${IMAGES.rareEvery}, but the measured turns always have the full rate.`,
  `Each case warms up on ${WARM_UP_TURNS} turns of another chat, and takes the old one on to its next snapshot. ` +
    `The mean is from there to the first snapshot that is ${MIN_MEASURED_TURNS} turns or more later. These turns ` +
    "go through the SDK to the [local endpoint](../docs/reference/testing.md), in another process and without TLS. `chatResponse` " +
    "is that of `converse-tools/ai-sdk`, with every tool shown, and a post has only the newest message.",
  "DynamoDB is dynalite in another process, with no expiry set. Units are worked out from the items' sizes by " +
    "AWS's rules: 4 KB for a consistent read and 1 KB for a write, rounded up for each request. PostgreSQL is a " +
    "real server, through `pg`. The bytes read are those of the items or rows that come back, and the bytes " +
    "written are the entries' JSON. CPU time includes the database's client, and not its server.",
  `Steps and approvals use \`memoryStore\`. Posts of either length are timed for ${STEP_COUNTS.many} tool steps, ` +
    `after as many to warm up. The ${APPROVALS} approvals are for the calls of one reply, after one such turn to ` +
    `warm up. The first and the last are each the mean of ${DECISIONS_PER_END}, without the very last.`,
];

export const METHOD = [
  `One sample of each case, with \`compact: { atTokens: ${AT_TOKENS} }\` and \`--max-old-space-size=${HEAP_MB}\`.`,
  ...POINTS.map((point) => `  - ${point}`),
].join("\n");
