import type {
  BedrockRuntimeClient,
  GuardrailContentSource,
  ToolResultContentBlock,
} from "@aws-sdk/client-bedrock-runtime";
import { notRun, type Decision, type Middleware, type RetryPolicy, type RunHandle } from "../index.js";
import { toJsonText } from "../support/json/json-text.js";
import { isDenied, type Guardrail } from "./guardrails/apply.js";
import { assess } from "./guardrails/assess.js";
import { guardContent } from "./guardrails/guard-content.js";

export interface GuardToolsOptions {
  guardrailIdentifier: string;
  guardrailVersion: string;
  /** Default: the run's, and never a fallback's, since a guardrail belongs to one region. */
  client?: BedrockRuntimeClient;
  /** Lets through a document that is not text, such as a PDF, which the guardrail cannot read. Default `false`. */
  passUnreadable?: boolean;
  /**
   * What a result is checked as. Default: both, since prompt attacks are looked for only in `INPUT`, and many
   * guardrails mask only `OUTPUT`. Each is billed. A call's input is always checked as `OUTPUT`.
   */
  sources?: readonly GuardrailContentSource[];
}

const SOURCES: readonly GuardrailContentSource[] = ["INPUT", "OUTPUT"];

const BLOCKED_INPUT = "a guardrail blocked its input";
const UNCHECKED = "the guardrail could not check";
/** Our own reasons for refusing a call that waits. */
const OWN_REASONS = [BLOCKED_INPUT, `${UNCHECKED} its input`];

/**
 * Middleware that puts each call's input and result through a guardrail. Blocked input does not run. A result is masked
 * or withheld before the model, an event or the store has it, and progress is withheld. List it after other tool hooks.
 */
export function guardTools(options: GuardToolsOptions): Middleware {
  const { guardrailIdentifier, guardrailVersion, passUnreadable = false, sources: given = SOURCES } = options;
  if (!guardrailIdentifier || !guardrailVersion) {
    throw new TypeError("guardTools needs a guardrailIdentifier and a guardrailVersion.");
  }
  const sources = SOURCES.filter((source) => given.includes(source));
  // With no source, every result would pass unchecked.
  if (sources.length === 0 || sources.length !== new Set(given).size) {
    throw new TypeError('The sources of guardTools must be a list of "INPUT", "OUTPUT" or both.');
  }
  const clients = new WeakMap<RunHandle, BedrockRuntimeClient>();
  const policies = new WeakMap<RunHandle, Partial<RetryPolicy> | undefined>();

  function guardrailOf(run: RunHandle): Guardrail {
    const client = options.client ?? clients.get(run);
    if (!client) throw new TypeError("guardTools needs a client, unless its plan hook runs too.");
    return { client, guardrailIdentifier, guardrailVersion, signal: run.signal, retry: policies.get(run) };
  }

  /** A mask does not count: a tool that ran on "{EMAIL}" would run on a guess. */
  async function objectionTo(input: unknown, run: RunHandle): Promise<Error | undefined> {
    try {
      const found = await assess([toJsonText(input)], ["OUTPUT"], guardrailOf(run));
      return found === "blocked" ? new Error(BLOCKED_INPUT) : undefined;
    } catch (cause) {
      return failedCheck("its input", cause, run);
    }
  }

  async function guard(content: ToolResultContentBlock[], run: RunHandle): Promise<ToolResultContentBlock[]> {
    const guarded = await guardContent(content, guardrailOf(run), {
      sources,
      passUnreadable,
      warn: run.warn,
    }).catch((cause: unknown) => Promise.reject(failedCheck("it.", cause, run)));
    if (!guarded) throw new Error("a guardrail blocked it.");
    return guarded;
  }

  return {
    run(runOptions, next, run) {
      policies.set(run, runOptions.retry);
      return next();
    },

    plan(plan, run) {
      clients.set(run, plan.client);
      return plan;
    },

    progress: () => false,

    async remark(text, _, run) {
      if (OWN_REASONS.includes(text)) return text;
      const [guarded] = await guard([{ text }], run);
      return guarded?.text ?? "";
    },

    // A call that waits is handed to a person or a client, who would act on it before the tool hook is reached.
    async approval(_, next, run) {
      const review = await next();
      const refusals: [string, Decision][] = [];
      for (const { toolUseId, input } of review.pending) {
        const objection = await objectionTo(input, run);
        if (objection) refusals.push([toolUseId, { approved: false, reason: objection.message }]);
      }
      return { ...review, decisions: { ...review.decisions, ...Object.fromEntries(refusals) } };
    },

    async tool(call, next, run) {
      // The input of an external call was checked before it was handed out.
      const objection = call.hasTakenPlace ? undefined : await objectionTo(call.input, run);
      if (objection) throw notRun(objection.message, objection.cause);

      // From here on, the loop tells the model of any throw whether the tool ran.
      const { toolResult } = await next();
      return { toolResult: { ...toolResult, content: await guard(toolResult.content, run) } };
    },
  };
}

/** The cause may name roles and accounts, so the model is not told it. */
function failedCheck(subject: string, cause: unknown, run: RunHandle): Error {
  const { name = "an error" } = Object(cause) as Partial<Error>;
  const advice = isDenied(cause) ? " Allow the IAM action bedrock:ApplyGuardrail on the guardrail." : "";
  run.warn({
    code: "guardrail_failed",
    message: `A tool call failed, because ApplyGuardrail gave ${name}.${advice}`,
  });
  return new Error(`${UNCHECKED} ${subject}`, { cause });
}
