import { stillWaits } from "../support/converse/decisions.js";
import { ConversationError } from "../support/errors/conversation-error.js";
import { subAgentFailed, ToolFailure } from "../support/errors/tool-failure.js";
import { ownMember, withoutUndefined } from "../support/values.js";
import type { ToolDefinition, ToolDescription } from "../tools/define-tool.js";
import type { Schema } from "../tools/schemas/types.js";
import type { Delegating, SignaturesIn } from "../tools/signatures.js";
import { AGENT, toolSetBehind } from "../tools/tool-set.js";
import type { ToolCallContext } from "../tools/types.js";
import type { ConversationOptions, Middleware } from "./options.js";
import type { ConversationResult } from "./result.js";
import { runConversation, type OutputOf } from "./run-conversation.js";
import { checkOptions } from "./start/check-options.js";
import { parentOf } from "./tally.js";

const INPUT_SCHEMA = {
  type: "object",
  properties: {
    task: {
      type: "string",
      minLength: 1,
      description: "What to do, with all that is needed for it. Nothing else is passed on.",
    },
  },
  required: ["task"],
} as const;

/** The options that each call sets. */
const SET_BY_CALL = [
  "messages",
  "prompt",
  "promptId",
  "promptMetadata",
  "regenerate",
  "replace",
  "decisions",
  "command",
  "parent",
  "store",
  "conversationId",
  "follower",
  "saveDrafts",
  "checkpoints",
] as const;

/** A tool's name and settings, and the options of the run that does its work. */
export interface AgentToolOptions<
  Context = unknown,
  Output extends Schema | undefined = Schema | undefined,
  Name extends string = string,
>
  extends
    Omit<ConversationOptions<Context, Output>, (typeof SET_BY_CALL)[number]>,
    Pick<
      ToolDescription<unknown, { task: string }, Context>,
      "description" | "timeoutMs" | "needsApproval" | "sequential" | "hidden"
    > {
  name: Name;
}

/** Its result is the answer's text, or its `output`. */
export interface AgentTool<
  Context = unknown,
  Output = string,
  Name extends string = string,
> extends ToolDefinition<typeof INPUT_SCHEMA, { task: string }, Context> {
  name: Name;
  run: (input: { task: string }, call: ToolCallContext<Context>) => Promise<Output>;
}

type AnswerOf<Output> = Output extends undefined ? string : OutputOf<Output>;

/**
 * A tool whose work is a run of its own. Under a parent with a store, a call of that run which waits pauses the parent.
 * @throws ConversationError `invalid_request`, for an option that is wrong.
 */
export function agentTool<
  Context,
  const Output extends Schema | undefined = undefined,
  const Name extends string = string,
  Box = unknown,
>(
  options: AgentToolOptions<Context, Output, Name> & { context: Context; toolbox?: Box },
): AgentTool<unknown, AnswerOf<Output>, Name> & Delegating<SignaturesIn<Box>>;
export function agentTool<
  Context = unknown,
  const Output extends Schema | undefined = undefined,
  const Name extends string = string,
  Box = unknown,
>(
  options: AgentToolOptions<Context, Output, Name> & { toolbox?: Box },
): AgentTool<Context, AnswerOf<Output>, Name> & Delegating<SignaturesIn<Box>>;
export function agentTool(given: AgentToolOptions): AgentTool<unknown, unknown> {
  const { name, description, timeoutMs, needsApproval, sequential, hidden, ...options } = given;
  const misplaced = SET_BY_CALL.find((option) => (options as ConversationOptions)[option] !== undefined);
  if (misplaced)
    throw new ConversationError(
      "invalid_request",
      `agentTool takes no \`${misplaced}\`: each call sets that.`,
    );
  // A `run` hook may supply or mend the other options.
  if (!options.middleware?.some?.((layer) => layer?.run)) checkOptions(options);
  const run = ({ task }: { task: string }, call: ToolCallContext) => runAgent(options, task, call);
  return {
    name,
    ...withoutUndefined({ description, timeoutMs, needsApproval, sequential, hidden }),
    inputSchema: INPUT_SCHEMA,
    run: Object.assign(run, { [AGENT]: options }),
  };
}

async function runAgent(options: ConversationOptions, task: string, call: ToolCallContext): Promise<unknown> {
  const parent = parentOf(call);
  const seat = parent?.seat;
  const journal = seat?.openJournal();
  const ownContext =
    options.context ?? (options.toolbox && toolSetBehind(options.toolbox.runTool)?.options.context);
  const hasBegun = journal?.conversation.history.question !== undefined;
  const isPaused = () => journal?.conversation.history.openTurn?.isClaimed === false;
  try {
    const result = await runConversation({
      ...options,
      client: options.client ?? parent?.client,
      context: ownContext ?? call.context,
      parent: { ...call, parentRun: parent && { ...parent, seat: undefined, journal } },
      middleware: seat ? options.middleware : [NO_ONE_TO_ASK, ...(options.middleware || [])],
      ...(hasBegun ? { promptId: TASK_ID, decisions: seat?.decisions } : { promptId: TASK_ID, prompt: task }),
    });
    return seat && isPaused() ? seat.pause() : answerIn(result, options);
  } catch (error) {
    if (!seat) throw error;
    // The error names only this run's tools. The parent knows those from before a pause too.
    if (!isPaused())
      throw error instanceof ConversationError
        ? new ToolFailure("failed", subAgentFailed(error), { cause: error })
        : error;
    // The parent knows why it is stopping.
    return seat.pause(parent.stopping.aborted ? undefined : error);
  }
}

const TASK_ID = "task";

function answerIn(result: ConversationResult, { output }: ConversationOptions): unknown {
  if (result.status === "done") return output ? result.output : result.text;
  const soFar =
    "partialText" in result && result.partialText ? ` Its answer so far: ${result.partialText}` : "";
  throw new Error(`The sub-agent ended with the status ${result.status}, before it had an answer.${soFar}`);
}

/** With no store, nothing could hold a pause. */
const NO_ONE_TO_ASK: Middleware = {
  async approval(_, next) {
    const review = await next();
    const refusals = review.pending
      .filter((call) => stillWaits(call, ownMember(review.decisions, call.toolUseId)))
      .map(
        ({ toolUseId }) => [toolUseId, { approved: false, reason: "no one can be asked from here" }] as const,
      );
    return { ...review, decisions: { ...review.decisions, ...Object.fromEntries(refusals) } };
  },
};
