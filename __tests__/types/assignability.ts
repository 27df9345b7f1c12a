// Never run: what a tool or a toolbox remembers for `ChatMessageOf` must not make these fail to compile.
import {
  agentTool,
  createToolbox,
  defineTool,
  runConversation,
  type Tool,
  type Toolbox,
  type ToolCallContext,
} from "converse-tools";
import { typeOf } from "./same.js";

interface User {
  userId: string;
}

const inputSchema = { type: "object" } as const;
const count = defineTool({ name: "count", inputSchema, run: () => 1 });
const greet = defineTool({ name: "greet", inputSchema, run: () => "Hello" });
const whoAmI = defineTool({
  name: "who_am_i",
  inputSchema,
  run: (_, { context }: ToolCallContext<User>) => context.userId,
});

export function oneToolReplacesAnother() {
  const tools = [count];
  tools.push(greet, defineTool({ name: "count", inputSchema, run: () => "one" }));
  count.name = "renamed";
  count.run = () => "mocked";
}

export function oneToolboxReplacesAnother(annotated: Toolbox, tools: Tool[], isAdmin: boolean) {
  const toolboxes = [createToolbox([count])];
  toolboxes.push(createToolbox([greet]), toolboxes[0]!.with([greet]).only(["greet"]));
  [createToolbox(tools)].push(annotated, createToolbox([count]));
  return (isAdmin ? createToolbox([whoAmI]) : createToolbox([count])).with([greet]).only(["greet"]);
}

export function typeArgumentsMayBeGiven() {
  const tool = defineTool<typeof inputSchema, User>({
    name: "given",
    inputSchema,
    run: (_, { context }) => context.userId,
  });
  const agent = agentTool<User>({ name: "agent", modelId: "m", toolbox: createToolbox([tool]) });
  return [createToolbox<User>([tool, agent]), createToolbox<[typeof tool], object>([tool])];
}

export function theContextComesFromAnAnnotation(): Toolbox<User> {
  return createToolbox([
    defineTool({ name: "nested", inputSchema, run: (_, { context }) => typeOf(context).is<User>(true) }),
    { name: "literal", inputSchema, run: (_, { context }) => typeOf(context).is<User>(true) },
  ]);
}

export function theContextMayBeGeneric<Context>(tools: Tool<Context>[]): Toolbox<Context> {
  return createToolbox(tools).with([count]);
}

export function aSubAgentNeedsTheContextOfItsTools() {
  const toolbox = createToolbox([
    agentTool({ name: "agent", modelId: "m", toolbox: createToolbox([whoAmI]) }),
  ]);
  // @ts-expect-error: it has none.
  void runConversation({ modelId: "m", toolbox: toolbox.with([count]) });
  void runConversation({ modelId: "m", toolbox, context: { userId: "u" } });
}
