// With no store, a paused history is all that the next run has. So a call that may run on another input than the
// model wrote carries the one that its approver saw, in a field that the SDK does not send.
import type { Message, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../../support/converse/blocks.js";
import { copyInput } from "../../support/converse/tool-input.js";
import { omit } from "../../support/values.js";
import { looksLike } from "../../tools/shown-input.js";

type Input = Record<string, unknown>;
type WaitingCall = ToolUseBlock & { shownInput?: Input };

export function withShownInputs(
  messages: Message[],
  shownOf: (toolUseId: string) => Input | undefined,
  hasFixedSchema: (name: string) => boolean,
): Message[] {
  return withLastCalls(messages, (call) => {
    const shownInput = shownOf(call.toolUseId ?? "");
    const isPlain = !shownInput || (hasFixedSchema(call.name ?? "") && looksLike(call.input, shownInput));
    return isPlain ? call : { ...call, shownInput };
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
