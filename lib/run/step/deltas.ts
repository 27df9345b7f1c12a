import type { ContentBlock } from "@aws-sdk/client-bedrock-runtime";
import type { Retry } from "../../bedrock/call-model.js";
import type { Delta } from "../../bedrock/wire/reply-assembler.js";
import { textOf } from "../../support/converse/blocks.js";
import { isTooDeep } from "../../support/converse/tool-input.js";
import { toJsonText } from "../../support/json/json-text.js";
import { parseJson } from "../../support/values.js";
import { throughGateway, type ToolSet } from "../../tools/tool-set.js";
import type { ToolCall } from "../../tools/types.js";
import type { Run } from "../run.js";

/** Tells a stream's reader what arrives in one step. */
export class Deltas {
  /** Whether there are deltas that no `retry` has taken back. */
  hasStreamed = false;
  /** The input so far of a call to a gateway. Which tool it is for is known only once it is whole. */
  #held: (Delta & { type: "tool_input" }) | undefined;
  /** The block whose text is being read as the answer. */
  #answer: { index: number; read: (delta: string) => unknown } | undefined;
  /** How many blocks the reply has so far, and the call that is the last of them. */
  #blocks: { count: number; toolUseId?: string } = { count: 0 };

  constructor(
    private readonly run: Run,
    private readonly tools: ToolSet,
    /** No call of this reply will be kept, so a reader is not told of any. */
    private readonly dropsCalls: boolean,
  ) {}

  readonly add = (delta: Delta): void => {
    this.hasStreamed = true;
    if (delta.type === "tool_input" && delta.toolUseId === this.#held?.toolUseId) {
      this.#held.delta += delta.delta;
      return;
    }
    this.#release();
    if (delta.type === "tool_input" && this.tools.find(delta.name)?.gateway === "calls")
      this.#held = { ...delta };
    else this.#emit(delta);
  };

  readonly retry = (retry: Retry): void => {
    this.hasStreamed = false;
    this.#held = undefined;
    this.#answer = undefined;
    this.#blocks = { count: 0 };
    this.run.tally.streamedText = "";
    this.run.emit({ type: "retry", ...retry });
  };

  /** A reply that came whole, from Converse or from a hook, still reaches the reader. */
  finish(reply: ContentBlock[]): void {
    if (!this.hasStreamed) reply.flatMap(wholeDelta).forEach(this.add);
    this.#release();
  }

  #release(): void {
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    const written = parseJson(held.delta);
    const outer = { ...held, input: (isTooDeep(written) ? undefined : written) as ToolCall["input"] };
    const { name, input } = throughGateway(outer, this.tools);
    this.#emit(name === held.name ? held : { ...held, name, delta: toJsonText(input) });
  }

  #emit(given: Delta): void {
    const { emit, tally, handover, output } = this.run;
    const index = this.#placeOf(given);
    const isAnswer = given.type === "tool_input" && given.name === output?.format.toolName;
    const delta: Delta = isAnswer ? { type: "text", delta: given.delta, index } : given;
    if (delta.type === "tool_input" && this.dropsCalls) return;
    if (delta.type === "text") tally.streamedText += delta.delta;
    // The id as the history will have it: some models use the same ids in every turn.
    emit(
      delta.type === "tool_input"
        ? { ...delta, toolUseId: handover.repairer.ids.peek(delta.toolUseId) }
        : delta,
    );
    if (delta.type !== "text" || !output) return;
    if (this.#answer?.index !== index) this.#answer = { index, read: output.partialReader() };
    const partial = this.#answer.read(delta.delta);
    if (partial !== undefined) emit({ type: "output", partial });
  }

  #placeOf(delta: Delta): number {
    if (delta.type !== "tool_input") this.#blocks = { count: delta.index + 1 };
    else if (delta.toolUseId !== this.#blocks.toolUseId)
      this.#blocks = { count: this.#blocks.count + 1, toolUseId: delta.toolUseId };
    return this.#blocks.count - 1;
  }
}

function wholeDelta(block: ContentBlock, index: number): Delta[] {
  const { toolUse, reasoningContent } = block;
  if (toolUse) {
    const { toolUseId = "", name = "", input } = toolUse;
    if (toolUse.type === "server_tool_use") return [];
    return [{ type: "tool_input", toolUseId, name, delta: isTooDeep(input) ? "{}" : toJsonText(input) }];
  }
  const delta = reasoningContent?.reasoningText?.text ?? textOf([block]);
  return delta ? [{ type: reasoningContent ? "reasoning" : "text", delta, index }] : [];
}
