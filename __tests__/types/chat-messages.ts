// Never run: `npm run typecheck` fails if a message's types are not inferred.
import {
  getToolName,
  isToolUIPart,
  type AbstractChat,
  type ChatInit,
  type UIDataTypes,
  type UIMessage,
} from "ai";
import {
  agentTool,
  createToolbox,
  defineTool,
  toolContent,
  type ConversationStore,
  type Tool,
  type Toolbox,
  type ToolCallContext,
} from "converse-tools";
import {
  loadChat,
  type ChatMessage,
  type ChatMessageOf,
  type ChatMetadata,
  type ChatToolsOf,
} from "converse-tools/ai-sdk";
import { toolSearch } from "converse-tools/search";
import { z } from "zod";
import { typeOf } from "./same.js";

/** The AI SDK's hook, without React. */
declare function useChat<Message extends UIMessage = UIMessage>(
  options: ChatInit<Message>,
): AbstractChat<Message>;
declare function partOf<Box, Shown extends string = string>(
  toolbox: Box,
  showTools?: Shown[],
): ChatMessageOf<Box, Shown>["parts"][number];
declare function outputOf<Output>(
  returned: Output,
): ChatToolsOf<ReturnType<typeof toolboxReturning<Output>>>["only"]["output"];
declare const store: ConversationStore;
declare const fromServer: Tool[];

const noInput = z.object({});

export function toolboxReturning<Output>(output: Output) {
  return createToolbox([defineTool({ name: "only", inputSchema: noInput, run: () => output })]);
}

const refund = defineTool({
  name: "refund",
  inputSchema: {
    type: "object",
    properties: { id: { type: "string" }, cents: { type: "integer", default: 100 } },
    required: ["id"],
    additionalProperties: false,
  },
  run: ({ cents }, { context }: ToolCallContext<{ userId: string }>) =>
    Promise.resolve({ cents, by: context.userId, at: new Date() }),
});
const getOrder = defineTool({
  name: "get_order",
  inputSchema: z.object({ id: z.string().transform(Number) }),
  run: ({ id }) => ({ id }),
});
const pickDate = defineTool({
  name: "pick_date",
  inputSchema: z.object({ after: z.string() }),
  external: true,
});
const research = agentTool({ name: "research", modelId: "m", toolbox: createToolbox([refund]) });
const toolbox = createToolbox([
  refund,
  getOrder,
  pickDate,
  research,
  defineTool({ name: "nested", inputSchema: z.object({ n: z.number() }), run: ({ n }) => [n] }),
  { name: "literal", inputSchema: z.object({ on: z.boolean() }), run: (_, { toolUseId }) => toolUseId },
]);
type ShopMessage = ChatMessageOf<typeof toolbox>;

export function eachToolHasItsInputAndOutput(part: ShopMessage["parts"][number]) {
  // @ts-expect-error: there is no such tool.
  if (part.type === "tool-refnud") return;
  if (part.type === "tool-refund") {
    if (part.state === "input-streaming") typeOf(part.input?.id).is<string | undefined>(true);
    if (part.state === "approval-requested") typeOf(part.input).is<{ id: string; cents?: number }>(true);
    if (part.state === "output-error") typeOf(part.input).is<unknown>(true);
    // @ts-expect-error: it has no output yet.
    if (part.state === "input-available") void part.output;
  }
  if (!isToolUIPart(part) || part.state !== "output-available") return;
  if (part.type === "tool-refund") typeOf(part.output).is<{ cents: number; by: string; at: string }>(true);
  if (part.type === "tool-get_order") typeOf(part.input).is<{ id: string }>(true);
  if (part.type === "tool-get_order") typeOf(part.output).is<{ id: number }>(true);
  if (part.type === "tool-pick_date") typeOf(part.output).is<unknown>(true);
  if (part.type === "tool-nested") typeOf(part.output).is<number[]>(true);
  if (part.type === "tool-literal") typeOf(part.input.on).is<boolean>(true);
  if (part.type === "tool-literal") typeOf(part.output).is<string>(true);
  if (part.type === "tool-research") typeOf(part.output).is<unknown>(true);
  if (part.type === "tool-research" && !part.preliminary) typeOf(part.output).is<string>(true);
  if (part.type === "tool-research/refund") typeOf(part.output.at).is<string>(true);
}

export function subAgentsNest() {
  const lead = agentTool({ name: "lead", modelId: "m", toolbox, output: z.object({ score: z.number() }) });
  const part = partOf(createToolbox([lead]));
  if (!isToolUIPart(part) || part.state !== "output-available" || part.preliminary) return;
  if (part.type === "tool-lead") typeOf(part.output).is<{ score: number }>(true);
  if (part.type === "tool-lead/research/refund") typeOf(part.input.id).is<string>(true);
}

export function anOutputIsWhatJsonMakesOfIt() {
  type Tree = { at: Date; children: Tree[] };
  type AnyJson = string | AnyJson[] | { [key: string]: AnyJson };
  typeOf(outputOf(undefined)).is<null>(true);
  typeOf(outputOf(toolContent([]))).is<unknown>(true);
  typeOf(outputOf(JSON.parse("1"))).is<unknown>(true);
  typeOf(outputOf([1n, undefined])).is<(string | null)[]>(true);
  typeOf(outputOf(new Map<string, Date>())).is<[string, string][]>(true);
  typeOf(outputOf(new Set<number>())).is<number[]>(true);
  typeOf(outputOf({ bytes: Buffer.of(), method() {} })).is<{ bytes: string }>(true);
  typeOf(outputOf(new Error())).is<{ name: string; message: string }>(true);
  typeOf(outputOf({ name: "", message: "", id: 1 }).id).is<number>(true);
  typeOf(outputOf({} as Tree).children[0]!.at).is<string>(true);
  outputOf({} as AnyJson) satisfies string | object;
}

export function aToolOutsideShowToolsHasNoOutput() {
  const part = partOf(toolbox, ["get_order"]);
  if (part.type === "tool-refund" && part.state === "approval-requested")
    typeOf(part.input.id).is<string>(true);
  if (!isToolUIPart(part) || part.state !== "output-available") return;
  if (part.type === "tool-refund") typeOf(part.input.id).is<string | undefined>(true);
  if (part.type === "tool-refund") typeOf(part.output).is<null>(true);
  if (part.type === "tool-get_order") typeOf(part.output.id).is<number>(true);
}

export function unknownToolsLeaveTheKnownOnesTyped() {
  const part = partOf(createToolbox([...fromServer, getOrder, ...toolSearch([pickDate])]));
  if (!isToolUIPart(part) || part.state !== "output-available") return;
  if (part.type === "tool-get_order") typeOf(part.output.id).is<number>(true);
  else if (getToolName(part) === "read_file") typeOf(part.input).is<Record<string, unknown>>(true);
}

export function anAnnotatedToolboxTakesAnyName(annotated: Toolbox) {
  const part = partOf(annotated);
  if (part.type === "tool-any" && part.state === "output-available") typeOf(part.output).is<unknown>(true);
}

export function withAddsToolsAndOnlyKeepsThem() {
  const part = partOf(createToolbox([refund]).with([getOrder]).only(["refund"]).with(fromServer));
  if (!isToolUIPart(part) || part.state !== "output-available") return;
  if (part.type === "tool-refund") typeOf(part.output.at).is<string>(true);
  if (part.type === "tool-get_order") typeOf(part.output.id).is<number>(true);
}

export function toolsOfOneSchemaStayApartInAnArray() {
  const tools = [
    defineTool({ name: "count", inputSchema: noInput, run: () => 1 }),
    defineTool({ name: "greet", inputSchema: noInput, run: () => "Hello" }),
  ];
  const part = partOf(createToolbox([...tools, { ...getOrder, name: "renamed" }], { context: {} }));
  if (!isToolUIPart(part) || part.state !== "output-available") return;
  typeOf(part.type).is<"tool-count" | "tool-greet" | "tool-renamed">(true);
  if (part.type === "tool-greet") typeOf(part.output).is<string>(true);
}

export async function useChatTakesTheMessages() {
  const chat = useChat<ShopMessage>({ messages: await loadChat(store, "c") });
  typeOf(chat.messages[0]!.metadata!.state).is<ChatMetadata["state"]>(true);
  await chat.sendMessage({ text: "Hello" });
  await chat.addToolOutput({ tool: "pick_date", toolCallId: "call", output: "2027-01-02" });
}

export async function theSdksOwnMessageChecksAddToolOutput() {
  type Message = UIMessage<ChatMetadata, UIDataTypes, ChatToolsOf<typeof toolbox>>;
  const chat = useChat<Message>({
    messages: await loadChat(store, "c"),
    onToolCall({ toolCall }) {
      if (!toolCall.dynamic && toolCall.toolName === "pick_date")
        typeOf(toolCall.input.after).is<string>(true);
    },
  });
  await chat.addToolOutput({ tool: "pick_date", toolCallId: "call", output: "2027-01-02" });
  // @ts-expect-error: there is no such tool.
  await chat.addToolOutput({ tool: "pick_day", toolCallId: "call", output: "2027-01-02" });
}

export async function loadChatNeedsNoCast() {
  const typed: ShopMessage[] = await loadChat(store, "c");
  const general: UIMessage[] = await loadChat(store, "c");
  const plain = await loadChat(store, "c");
  typeOf(plain).is<ChatMessage[]>(true);
  typeOf(await loadChat<ShopMessage>(store, "c")).is<ShopMessage[]>(true);
  typeOf({} as Awaited<ReturnType<typeof loadChat>>).is<ChatMessage[]>(true);
  // @ts-expect-error: these are no messages.
  const wrong: number[] = await loadChat(store, "c");
  return [typed, general, wrong];
}
