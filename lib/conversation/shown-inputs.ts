// With no store, a paused history is all that the next run has. So a call whose approver saw another input than the
// model wrote carries that input along, in a field that the SDK does not send.
import type { Message, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../messages/blocks.js";
import { copyInput } from "../messages/tool-input.js";
import { omit } from "../support/values.js";
import { looksLike } from "../tools/shown-input.js";

type Input = Record<string, unknown>;
type WaitingCall = ToolUseBlock & { shownInput?: Input };

export function withShownInputs(
  messages: Message[],
  shownOf: (toolUseId: string) => Input | undefined,
): Message[] {
  return withLastCalls(messages, (call) => {
    const shownInput = shownOf(call.toolUseId ?? "");
    return shownInput && !looksLike(call.input, shownInput) ? { ...call, shownInput } : call;
  });
}

export function takeShownInputs(given: Message[]): {
  messages: Message[];
  shownInputs: Map<string, Input | undefined>;
} {
  const shownInputs = new Map<string, Input | undefined>();
  const messages = withLastCalls(given, (call) => {
    shownInputs.set(call.toolUseId ?? "", copyInput(call.shownInput));
    return omit(call, "shownInput");
  });
  return { messages, shownInputs };
}

function withLastCalls(messages: Message[], change: (call: WaitingCall) => WaitingCall): Message[] {
  const last = messages.at(-1);
  if (last?.role !== "assistant") return messages;
  const content = blocksOf(last).map((block) => (block.toolUse ? { toolUse: change(block.toolUse) } : block));
  return messages.with(-1, { ...last, content });
}
