import fc from "fast-check";
import { call, CLAUDE, NEWEST_CLAUDE, NOVA } from "../support/helpers.js";

const { array, boolean, constant, constantFrom, nat, oneof, record, tuple } = fc;

const OUTPUT = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
export const HOOK_CHANGES = {
  raise: (call) => ({ ...call, input: { ...call.input, amount: 90_000 } }),
  annotate: (call) => ({ ...call, input: { ...call.input, note: "from a hook" } }),
  toGated: (call) => ({ ...call, name: "ask" }),
  toRare: (call) => ({ ...call, name: "rare" }),
};
export const SUMMARIES = {
  whole: "So far, so good.",
  empty: " ",
  cut: { content: "So far", stopReason: "max_tokens" },
  calls: [call("a", "pay", { n: -1, amount: 1 })],
  throttled: { error: "ThrottlingException" },
  broken: { content: "So far, so good.", midway: { afterEvents: 1, cut: "reset" } },
  aborts: "So far, so good.",
};

const mostly = (usual, weight, ...rare) => oneof({ weight, arbitrary: constant(usual) }, ...rare);
const plannedCall = record({
  id: constantFrom("a", "b", "c"),
  name: constantFrom("pay", "pay", "pay", "ask", "locate", "locate", "rare", "no.such", "agent", "agent"),
  amount: mostly(900, 3, constant(6000)),
  act: mostly("ok", 1, constantFrom("slow", "throw", "hang", "media", "abort", "cut")),
  change: mostly("none", 2, constantFrom(...Object.keys(HOOK_CHANGES))),
  verdict: constantFrom("approve", "approve", "edit", "refuse"),
});
const modelFault = mostly(
  {},
  8,
  record({ error: constantFrom("ThrottlingException", "InternalServerException", "AccessDeniedException") }),
  record({ stopReason: constantFrom("max_tokens", "malformed_tool_use", "guardrail_intervened") }),
  tuple(nat(3), constantFrom({ cut: "end" }, { cut: "reset" }, { error: "ModelStreamErrorException" })).map(
    ([afterEvents, how]) => ({ midway: { afterEvents, ...how } }),
  ),
  constant({ aborts: true }),
);
const plannedMove = record({
  kind: constantFrom(
    "prompt",
    "noPrompt",
    "sameAgain",
    "decideAll",
    "decideOne",
    "regenerate",
    "replace",
    "late",
    "late",
  ),
  rival: mostly("none", 3, constantFrom("twin", "prompt")),
  goesBackToFirst: boolean(),
});
export const scenarios = record({
  replies: array(tuple(array(plannedCall, { maxLength: 4 }), modelFault), { minLength: 1, maxLength: 8 }),
  moves: array(plannedMove, { maxLength: 5 }),
  /** By the number of the store's operation, so that each fault is brief. */
  storeFaults: array(record({ at: nat(15), lands: boolean() }), { maxLength: 2 }),
  /** Each is left by someone else just before the append with this number, which then loses to it. */
  messages: array(record({ at: nat(12), kind: constantFrom("stop", "steer", "steer", "blocked") }), {
    maxLength: 4,
  }),
  hasStore: mostly(true, 2, constant(false)),
  streams: boolean(),
  modelId: constantFrom(CLAUDE, NEWEST_CLAUDE, NOVA),
  output: mostly(undefined, 2, constant(OUTPUT)),
  toolChoice: mostly(undefined, 2, constantFrom({ any: {} }, { tool: { name: "pay" } })),
  hidesAtSteps: fc.subarray([0, 1, 2, 3]),
  compact: mostly(undefined, 1, record({ atTokens: constantFrom(200, 400, 2000) })),
  summaries: array(mostly("whole", 1, constantFrom(...Object.keys(SUMMARIES))), { maxLength: 4 }),
  passesShortForm: boolean(),
});
