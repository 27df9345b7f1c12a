import { LEGAL_TOOL_NAME, NOT_RUN_SUFFIX } from "../messages/names.js";
import { notRun } from "../messages/tool-failure.js";
import type { JsonSchema } from "../support/json-schema.js";
import type { Tool } from "./define-tool.js";
import { withObjectRoot } from "./schemas/object-root.js";
import { listProblems, Validator } from "./schemas/validator.js";
import type { ToolCallContext, ToolRules } from "./types.js";

/** A tool whose definition has been checked, and which runs only on validated input. */
export class CheckedTool<Context = unknown> implements ToolRules {
  readonly timeoutMs: number | undefined;
  readonly sequential: boolean | undefined;
  /** The schema that the model is shown. */
  readonly sendableSchema: JsonSchema;
  private readonly validator: Validator;

  constructor(readonly definition: Tool<Context>) {
    const { name, inputSchema, timeoutMs, sequential, applyDefaults } = definition;
    const tool = `Tool ${JSON.stringify(name)}`;
    if (typeof name !== "string" || !LEGAL_TOOL_NAME.test(name)) {
      throw new TypeError(`${tool} has an illegal name. Use 1 to 64 letters, digits, "_" or "-".`);
    }
    if (name.endsWith(NOT_RUN_SUFFIX))
      throw new TypeError(`${tool} ends in a suffix that is reserved. Rename it.`);
    if (typeof definition.run !== "function") throw new TypeError(`${tool} has no run function.`);
    if (timeoutMs !== undefined && !(timeoutMs >= 1))
      throw new RangeError(`${tool} needs a timeoutMs from 1 up.`);
    this.validator = new Validator(inputSchema, { label: `${tool}: its inputSchema`, applyDefaults });
    const sendable = withObjectRoot(this.validator.shownSchema);
    if (!sendable) throw new TypeError(`${tool} needs an inputSchema whose root is { type: "object" }.`);
    this.sendableSchema = sendable;
    this.timeoutMs = timeoutMs;
    this.sequential = sequential;
  }

  compile(): Promise<unknown> {
    return this.validator.compile();
  }

  async validate(input: unknown): Promise<unknown> {
    const verdict = await this.validator.validate(input);
    if (verdict.problems) throw notRun(`its input is invalid. ${listProblems(verdict.problems)}`);
    return verdict.value;
  }

  async needsApproval(validInput: unknown, call: ToolCallContext<Context>): Promise<boolean> {
    const { needsApproval = false } = this.definition;
    return Boolean(
      typeof needsApproval === "function" ? await needsApproval(validInput as never, call) : needsApproval,
    );
  }
}

/** The switch of a toolbox: look up, validate, check approval, run. */
export async function runCheckedTool<Context>(
  tools: ReadonlyMap<string, CheckedTool<Context>>,
  { name, input, approved }: { name: string; input: unknown; approved: boolean },
  call: ToolCallContext<Context>,
): Promise<unknown> {
  const tool = tools.get(name);
  if (!tool) throw new Error(`Unknown tool name: ${name}`);
  const validInput = await tool.validate(input);
  if (!approved && (await tool.needsApproval(validInput, call))) throw notRun("it needs approval");
  // The checks may have outlasted the call, which is then already answered.
  call.signal.throwIfAborted();
  return tool.definition.run(validInput as never, call);
}
