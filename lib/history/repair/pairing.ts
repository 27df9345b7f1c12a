import type { ContentBlock, ToolUseBlock } from "@aws-sdk/client-bedrock-runtime";
import { errorResult, isServerCall } from "../../support/converse/blocks.js";
import {
  legalToolName,
  NOT_RUN_SUFFIX,
  UNKNOWN_SUFFIX,
  withoutMark,
  type UniqueNames,
} from "../../support/converse/names.js";
import { withoutToolBlock } from "../../support/converse/quoting.js";
import { copyInput, UNUSABLE_INPUT } from "../../support/converse/tool-input.js";
import { isUnknownTool, notRun, unknownTool, type ToolFailure } from "../../support/errors/tool-failure.js";

export const CLOSED_CALL = "closed a call that had no result";
export const NO_RESULT =
  "Error: No result was recorded for this call. Its outcome is unknown: it may have taken effect.";

/** Hears the description of each change. */
export type Report = (repair: string) => void;

/** Finds the id that a call has now by the id that it came with, in order where several calls shared one. */
class CallIds {
  readonly #byOriginal = new Map<string | undefined, { ids: string[]; answered: number }>();
  readonly all: string[] = [];

  add(original: string | undefined, id: string): void {
    const calls = this.#byOriginal.get(original) ?? { ids: [], answered: 0 };
    this.#byOriginal.set(original, calls);
    calls.ids.push(id);
    this.all.push(id);
  }

  answer(original: string | undefined): string | undefined {
    const calls = this.#byOriginal.get(original);
    return calls?.ids[calls.answered++];
  }
}

export interface ModelTurn {
  content: ContentBlock[];
  calls: CallIds;
  /** By `toolUseId`, what to tell the model about each call that had to be rewritten and so must never run. */
  flaws: Map<string, ToolFailure>;
}

/** Gives each call a legal, unused id, a legal name and an object as input. Bedrock's own results stay paired. */
export function settleCalls(blocks: ContentBlock[], ids: UniqueNames, report: Report): ModelTurn {
  const [calls, serverCalls] = [new CallIds(), new CallIds()];
  const flaws = new Map<string, ToolFailure>();
  const content = blocks.flatMap((block): ContentBlock[] => {
    const { toolUse: call, toolResult: result } = block;
    if (result) {
      const toolUseId = serverCalls.answer(result.toolUseId);
      return toolUseId ? [{ toolResult: { ...result, toolUseId } }] : keepAsText(block, report);
    }
    if (!call) return [block];
    const toolUseId = ids.take(call.toolUseId);
    const name = legalToolName(call.name);
    const input = copyInput(call.input);
    (isServerCall(call) ? serverCalls : calls).add(call.toolUseId, toolUseId);
    if (toolUseId !== call.toolUseId) report("gave a call a new id");
    const flaw = flawOf(call, input !== undefined);
    if (flaw) flaws.set(toolUseId, flaw);
    if (name !== call.name || !input) report("rewrote a call's name or input");
    return [{ toolUse: { ...call, toolUseId, name, input: (input ?? {}) as ToolUseBlock["input"] } }];
  });
  return { content, calls, flaws };
}

function flawOf({ name }: ToolUseBlock, hasUsableInput: boolean): ToolFailure | undefined {
  if (name !== legalToolName(name)) return unknownTool(name);
  if (name.endsWith(UNKNOWN_SUFFIX)) return unknownTool(withoutMark(name));
  if (name.endsWith(NOT_RUN_SUFFIX)) return notRun("the call's name or input was malformed");
  return hasUsableInput ? undefined : notRun(UNUSABLE_INPUT);
}

/**
 * The turn as it can wait. A paused history may be all that the next run sees,
 * so a call that must not run says so in its name.
 */
export function markFlawedCalls({ content, flaws }: Pick<ModelTurn, "content" | "flaws">): ContentBlock[] {
  return content.map((block) => {
    const { toolUse } = block;
    const flaw = toolUse && !isServerCall(toolUse) && flaws.get(toolUse.toolUseId ?? "");
    if (!flaw || toolUse.name?.endsWith(NOT_RUN_SUFFIX)) return block;
    const mark = isUnknownTool(flaw) ? UNKNOWN_SUFFIX : NOT_RUN_SUFFIX;
    return { toolUse: { ...toolUse, name: toolUse.name?.slice(0, 64 - mark.length) + mark } };
  });
}

/** One result for each call of the turn before, in call order and ahead of all else. */
export function answerCalls(blocks: ContentBlock[], turn: ModelTurn | undefined, report: Report) {
  const results = new Map<string, ContentBlock>();
  const rest: ContentBlock[] = [];
  for (const block of blocks) {
    const toolUseId = block.toolResult && turn?.calls.answer(block.toolResult.toolUseId);
    if (block.toolResult && toolUseId) {
      if (rest.length > 0 || turn?.calls.all[results.size] !== toolUseId)
        report("put results first, in call order");
      results.set(toolUseId, { toolResult: { ...block.toolResult, toolUseId } });
    } else rest.push(...(block.toolResult ? keepAsText(block, report) : [block]));
  }
  const answers = (turn?.calls.all ?? []).map((id): ContentBlock => {
    if (!results.has(id)) report(CLOSED_CALL);
    return results.get(id) ?? errorResult(id, NO_RESULT);
  });
  return [...answers, ...rest];
}

function keepAsText(result: ContentBlock, report: Report): ContentBlock[] {
  report("kept a result that answers no call as text");
  return withoutToolBlock(result);
}
