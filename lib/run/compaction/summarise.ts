import type { ConverseRequest } from "@aws-sdk/client-bedrock-runtime";
import { NoTimeToRetry } from "../../bedrock/refusals/failures.js";
import { blocksOf, clientCalls, isBlank, textOf } from "../../support/converse/blocks.js";
import { stateOfReply } from "../../support/converse/stop-reasons.js";
import { BYTES_PER_TOKEN } from "../../support/converse/usage.js";
import { ConversationError } from "../../support/errors/conversation-error.js";
import { isRecord, omit } from "../../support/values.js";
import { withInstruction, type View } from "../../view/blocks.js";
import { askingForSummary, asTranscript, firstPieceOf, transcriptRequest } from "../../view/summaries.js";
import type { Plan } from "../hooks.js";
import type { CompactOptions } from "../options.js";
import type { Run } from "../run.js";
import { throughModelHooks } from "../step/model-hooks.js";
import type { Asking } from "../step/models.js";

/** Well over what a summary is asked to take, since one that is cut is of no use. Every model on Bedrock allows it. */
const MAX_TOKENS = 4096;
/** For thinking that has no budget of its own. */
const THINKING_TOKENS = 8192;
const WORDS_PER_TOKEN = 0.5;
const MIN_WORDS = 100;
const MAX_HALVINGS = 4;

interface Job extends CompactOptions {
  /** The step's own view, unless that is known to be too long. */
  live: View | undefined;
  /** The part that the summary stands for. */
  older: View;
  /** About how long the summary should be, and each piece of a transcript. */
  tokens: number;
  pieceTokens: number;
}

/** `failure` completes "No summary was made, since ". */
type Attempt = { summary?: string; failure?: string; error?: ConversationError; mayDoAsText?: boolean };

/** Asks within the live request, which reads the cache, and failing that as plain text. It rejects only if the run must end. */
export async function summarise(run: Run, plan: Plan, spend: Asking["spend"], job: Job): Promise<Attempt> {
  const instruction = askingForSummary(
    Math.max(Math.round(job.tokens * WORDS_PER_TOKEN), MIN_WORDS),
    job.instructions,
  );
  const request = summaryRequest(plan.request, job.modelId);
  const ask = (blocks: View, fields: Partial<ConverseRequest>, cache: Asking["cache"]) => {
    const messages = run.hookMessages.handOut(blocks);
    return attempt(run, { ...plan, request: { ...request, ...fields, messages } }, { spend, cache });
  };

  run.isSummarising = true;
  try {
    if (job.live) {
      const isCached = request.modelId === plan.request.modelId;
      const live = await ask(
        withInstruction(job.live, instruction),
        {},
        isCached && (run.options.cache ?? "everywhere"),
      );
      if (!live.mayDoAsText) return live;
    }
    const plain = {
      system: undefined,
      toolConfig: undefined,
      additionalModelRequestFields: undefined,
      inferenceConfig: { maxTokens: MAX_TOKENS },
    };
    return await inPieces(job, (earlier, piece) =>
      ask(transcriptRequest(earlier, piece, instruction), plain, false),
    );
  } finally {
    run.isSummarising = false;
  }
}

/** Each piece's summary builds on the one before. A piece that is too long is halved. */
async function inPieces(
  { older, pieceTokens }: Job,
  ask: (earlier: string | undefined, piece: string[]) => Promise<Attempt>,
) {
  const entries = asTranscript(older);
  let maxChars = pieceTokens * BYTES_PER_TOKEN * 1.5;
  let last: Attempt = { failure: "there was no text to summarise" };
  for (let halvings = 0; entries.length > 0;) {
    const piece = firstPieceOf(entries, maxChars);
    const next = await ask(last.summary, piece);
    if (next.error?.code === "context_overflow" && halvings++ < MAX_HALVINGS)
      maxChars = piece.join("").length / 2;
    else if (!next.summary) return next;
    else {
      entries.splice(0, piece.length);
      last = next;
    }
  }
  return last;
}

/** The step's request, less all that would shape its answer. Whatever the cache depends on stays. */
function summaryRequest(request: ConverseRequest, modelId = request.modelId): ConverseRequest {
  const { toolConfig, outputConfig, inferenceConfig = {} } = request;
  // Those fields are in one provider's own words.
  const fields = modelId === request.modelId ? request.additionalModelRequestFields : undefined;
  const thinking: unknown = isRecord(fields) ? fields.thinking : undefined;
  const thinks = isRecord(thinking) && thinking.type !== "disabled";
  const maxTokens = MAX_TOKENS + (thinks ? Number(thinking.budget_tokens ?? THINKING_TOKENS) : 0);
  const effort = modelId === request.modelId && outputConfig && omit(outputConfig, "textFormat");
  return {
    ...request,
    modelId,
    additionalModelRequestFields: fields,
    inferenceConfig: { ...omit(inferenceConfig, "stopSequences"), maxTokens },
    toolConfig: toolConfig && { tools: toolConfig.tools },
    outputConfig: effort && Object.keys(effort).length > 0 ? effort : undefined,
  };
}

async function attempt(run: Run, plan: Plan, asking: Pick<Asking, "spend" | "cache">): Promise<Attempt> {
  const { response, failure, sent } = await throughModelHooks(run, plan, {
    ...asking,
    format: undefined,
    may: { simplify: false, shrink: false },
    onDelta() {},
    onRetry: (retry) => run.emit({ type: "retry", ...retry }),
  });
  if (!response) {
    if (
      !(failure instanceof ConversationError) ||
      failure instanceof NoTimeToRetry ||
      failure.code === "aborted"
    )
      throw failure;
    const mayDoAsText = ["invalid_request", "context_overflow", "invalid_output"].includes(failure.code);
    return { failure: `its request failed with the code ${failure.code}`, error: failure, mayDoAsText };
  }
  const content = blocksOf(response.output?.message);
  const state = stateOfReply(response, sent.inferenceConfig?.maxTokens);
  if (state !== "whole") return { failure: `the reply was ${state}` };
  if (clientCalls(content).length > 0) return { failure: "the model called a tool", mayDoAsText: true };
  const summary = textOf(content).trim().toWellFormed();
  return isBlank(summary) ? { failure: "the reply was empty" } : { summary };
}
