// Compiles only if input, context and output are inferred, and none of them is `any`.
import {
  agentTool,
  createToolbox,
  defineTool,
  memoryStore,
  runConversation,
  runTools,
  streamConversation,
  trimHistory,
  type Middleware,
  type Plan,
  type ConversationOptions,
  type ConversationResult,
  type Schema,
  type StandardSchema,
  type ToolCallContext,
} from "converse-tools";
import { chatResponse } from "converse-tools/ai-sdk";
import { guardTools } from "converse-tools/guardrails";
import { postgresStore, type PostgresDatabase } from "converse-tools/postgres";
import { toolSearch } from "converse-tools/search";
import { checkStore } from "converse-tools/testing";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };
declare const standard: StandardSchema<{ at: Date }>;

const inline = defineTool({
  name: "inline",
  inputSchema: {
    type: "object",
    properties: {
      id: { type: "string" },
      unit: { enum: ["c", "f"] },
      limit: { type: "integer", default: 5 },
    },
    required: ["id"],
  },
  needsApproval: ({ limit }) => limit > 5,
  run({ id, unit, limit }, { context }: ToolCallContext<{ userId: string }>) {
    typeOf(id).is<string>(true);
    typeOf(unit).is<"c" | "f" | undefined>(true);
    typeOf(limit).is<number>(true);
    return context.userId;
  },
});
const fromStandard = defineTool({
  name: "standard",
  inputSchema: standard,
  run: ({ at }) => typeOf(at).is<Date>(true),
});
const unsure = defineTool({
  name: "unsure",
  inputSchema: {
    type: "object",
    properties: {
      pair: { type: "array", prefixItems: [{ type: "string" }], items: { type: "number" } },
      by: { anyOf: [{ type: "object", properties: { n: { type: "number", default: 1 } } }] },
    },
    required: ["pair", "by"],
  },
  run: ({ pair, by }) => [typeOf(pair[0]).is<unknown>(true), typeOf(by.n).is<number | undefined>(true)],
});
defineTool({
  name: "unfit_default",
  inputSchema: { type: "object", properties: { unit: { enum: ["c", "f"], default: "" } } },
  run: ({ unit }) => typeOf(unit).is<"c" | "f" | undefined>(true),
});
declare const loaded: Schema;
const untyped = defineTool({
  name: "untyped",
  inputSchema: loaded,
  run: ({ id }) => typeOf(id).is<unknown>(true),
});
// @ts-expect-error: `run` cannot claim more than the schema checks.
defineTool({ name: "liar", inputSchema: { type: "object" }, run: (input: { id: string }) => input.id });

const toolbox = createToolbox([inline, fromStandard, unsure, untyped]);
export const choice = { ...toolbox.toolConfig, toolChoice: { any: {} } } satisfies {
  tools: unknown;
  toolChoice: object;
};
// @ts-expect-error: the context is the tools'.
await runConversation({ modelId: "m", toolbox, context: { userId: 7 } });

const result = await runConversation({
  modelId: "m",
  toolbox,
  context: { userId: "u" },
  output: { type: "array", items: { type: "number" } },
});
// @ts-expect-error: only a whole answer has text.
void result.text;
if (result.status === "done") typeOf(result.output).is<number[]>(true);

for await (const event of streamConversation({ modelId: "m", output: standard })) {
  if (event.type === "end" && event.result.status === "done") typeOf(event.result.output.at).is<Date>(true);
}

export const wrapped = (options: ConversationOptions): Promise<ConversationResult> =>
  runConversation({ ...options, maxSteps: 1 });

// @ts-expect-error: a tool needs a context.
await runConversation({ modelId: "m", toolbox });
// @ts-expect-error: also in a loop of your own.
await toolbox.runTools([]);
// @ts-expect-error: and in a switch.
await runTools([], (_name, _input, { context }: ToolCallContext<string>) => context);
await runConversation({ modelId: "m", toolbox: createToolbox([inline], { context: { userId: "u" } }) });
await runConversation({ modelId: "m", toolbox: createToolbox([fromStandard]) });

const byRole = defineTool({
  name: "by_role",
  inputSchema: standard,
  run: (_, { context }: ToolCallContext<{ role: string }>) => context.role,
});
const pickDate = defineTool({ name: "pick_date", inputSchema: standard, external: true });
const combined = createToolbox([inline, byRole, pickDate]);
// @ts-expect-error: tools with different contexts need all of them.
await runConversation({ modelId: "m", toolbox: combined.only(["inline"]), context: { userId: "u" } });

const byRoleOnly: Middleware<{ role: string }> = {
  plan: (plan, { context }) => ({ ...plan, toolbox: plan.toolbox.only([context.role]) }),
};
export const annotated: Middleware = { plan: (plan: Plan) => plan };
export const swapping: Middleware<{ role: string }> = {
  plan: (plan) => ({ ...plan, toolbox: createToolbox([byRole]) }),
};
// @ts-expect-error: a middleware needs its context too.
await runConversation({ modelId: "m", middleware: [byRoleOnly] });
const anyContext: Middleware = { run: (options, next) => next({ ...options, context: { role: "guest" } }) };
await runConversation({
  modelId: "m",
  toolbox: combined,
  context: { userId: "u", role: "admin" },
  middleware: [
    byRoleOnly,
    anyContext,
    trimHistory({ maxTokens: 1000 }),
    { tool: (call, next, { context }) => (typeOf(context.role).is<string>(true), next(call)) },
  ],
});

// As the README writes it.
createToolbox([
  defineTool({
    name: "nested",
    inputSchema: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
    run: ({ id }) => typeOf(id).is<string>(true),
  }),
  defineTool({ name: "nested_standard", inputSchema: standard, run: ({ at }) => typeOf(at).is<Date>(true) }),
]);

// A catalogue keeps its tools' contexts, and a tool's second argument is a `parent` as it stands.
const delegate = defineTool({
  name: "delegate",
  inputSchema: { type: "object" },
  run: (_, parent: ToolCallContext<{ team: string }>) =>
    runConversation({ modelId: "m", prompt: "Go.", parent }),
});
const searched = createToolbox([...toolSearch([delegate], { search: (_, tools) => tools })]);
const guarded = {
  modelId: "m",
  toolbox: searched,
  middleware: [guardTools({ guardrailIdentifier: "g", guardrailVersion: "1" })],
};
void runConversation({ ...guarded, context: { team: "ops" } });
// @ts-expect-error: the catalogue needs a context
void runConversation(guarded);
void chatResponse({}, { ...guarded, context: { team: "ops" }, store: memoryStore(), conversationId: "c" });
// @ts-expect-error: so does a chat
void chatResponse({}, { ...guarded, store: memoryStore(), conversationId: "c" });

declare const database: PostgresDatabase;
void checkStore(postgresStore(database, { table: "chat.log" }));

const helper = { name: "helper", description: "Helps.", modelId: "m" } as const;
declare const anyCall: ToolCallContext;
const plainAgent = agentTool(helper);
typeOf(plainAgent.name).is<"helper">(true);
typeOf(plainAgent.run({ task: "Go." }, anyCall)).is<Promise<string>>(true);
// @ts-expect-error: its input is a task
void plainAgent.run({ question: "Why?" }, anyCall);
const datedAgent = agentTool({ ...helper, output: standard });
typeOf(datedAgent.run({ task: "Go." }, anyCall)).is<Promise<{ at: Date }>>(true);
const countingAgent = agentTool({ ...helper, output: { type: "array", items: { type: "integer" } } });
typeOf(countingAgent.run({ task: "Go." }, anyCall)).is<Promise<number[]>>(true);
// @ts-expect-error: each call sets the store
agentTool({ ...helper, store: memoryStore() });

const teamTools = createToolbox([delegate]);
const inheriting = { modelId: "m", toolbox: createToolbox([agentTool({ ...helper, toolbox: teamTools })]) };
void runConversation({ ...inheriting, context: { team: "ops" } });
// @ts-expect-error: the sub-agent's tools need the parent's context
void runConversation(inheriting);
const selfSufficient = agentTool({ ...helper, toolbox: teamTools, context: { team: "ops" } });
void runConversation({ modelId: "m", toolbox: createToolbox([selfSufficient]) });
// @ts-expect-error: its own context must fit its tools
agentTool({ ...helper, toolbox: teamTools, context: { team: 7 } });
