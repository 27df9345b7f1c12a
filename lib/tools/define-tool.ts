import { types } from "node:util";
import type { Declared } from "./remembered.js";
import type { Schema, Validated } from "./schemas/types.js";
import type { ToolCallContext } from "./types.js";

/** A tool's input, once it has passed the schema. */
export type ToolInput<S, WithDefaults extends boolean = true> =
  unknown extends Validated<S, WithDefaults> ? Record<string, unknown> : Validated<S, WithDefaults>;

/** What every tool has, whoever runs it. */
export interface ToolDescription<S, Input, Context, WithDefaults extends boolean = boolean> {
  /** 1 to 64 letters, digits, `_` or `-`. */
  name: string;
  /** What the model reads to decide when and how to call it. */
  description?: string;
  /** Its root must be an object. Input is validated against it before `run`. */
  inputSchema: S;
  /** In place of the toolbox's. Under a `deadline`, the tool starts only if this much time is left. */
  timeoutMs?: number;
  /** Pauses the run until someone decides. If the function throws, the tool does not run. */
  needsApproval?: boolean | ((input: Input, call: ToolCallContext<Context>) => boolean | Promise<boolean>);
  /** Never overlaps another call of its turn. */
  sequential?: boolean;
  /** Asks the model to keep to the schema while it writes, where the model and the schema allow that. */
  strict?: boolean;
  /** `false` leaves a JSON Schema's defaults out of the input, for a service that applies its own. Default `true`. */
  applyDefaults?: WithDefaults;
  /** One of Anthropic's own tools, such as `{ type: "bash_20250124" }`. Claude is sent this, and others the schema. */
  builtIn?: { type: string; [field: string]: unknown };
  /** `false` has `pageResults` send its results whole. */
  paged?: boolean;
  /** It may be called, but is not in `toolConfig`. The model learns of it through a `gateway`. */
  hidden?: boolean;
}

export interface ToolDefinition<
  S,
  Input,
  Context,
  WithDefaults extends boolean = boolean,
  Output = unknown,
> extends ToolDescription<S, Input, Context, WithDefaults> {
  /** What it returns goes to the model as JSON text, unless it is `toolContent(...)`. */
  run: (input: Input, call: ToolCallContext<Context>) => Output;
  external?: false;
  /**
   * For a way to the toolbox's hidden tools. One that `finds` gets them as `call.hiddenTools`. For one that `calls`,
   * the input `{ name, input }` counts as a call of that tool, and `run` is reached only if there is none.
   */
  gateway?: "finds" | "calls";
}

export interface ExternalToolDefinition<
  S,
  Input,
  Context,
  WithDefaults extends boolean = boolean,
> extends ToolDescription<S, Input, Context, WithDefaults> {
  /** The run pauses, and someone else, such as a browser, supplies the result. */
  external: true;
  run?: undefined;
  gateway?: undefined;
}

/** A tool of any input, ready for `createToolbox`. */
export type Tool<Context = unknown> =
  ToolDefinition<Schema, never, Context> | ExternalToolDefinition<Schema, never, Context>;

/**
 * Declares a tool. The input type of `run` is inferred from `inputSchema`.
 * @throws TypeError if `run` is missing or a generator, or if an external tool has one.
 */
export function defineTool<
  const S extends Schema,
  Context = unknown,
  WithDefaults extends boolean = true,
  Name extends string = string,
  Output = unknown,
>(
  definition: ToolDefinition<S, NoInfer<ToolInput<S, WithDefaults>>, Context, WithDefaults, Output> & {
    name: Name;
  },
): ToolDefinition<S, NoInfer<ToolInput<S, WithDefaults>>, Context, WithDefaults> & Declared<Name, Output>;
export function defineTool<
  const S extends Schema,
  Context = unknown,
  WithDefaults extends boolean = true,
  Name extends string = string,
>(
  definition: ExternalToolDefinition<S, NoInfer<ToolInput<S, WithDefaults>>, Context, WithDefaults> & {
    name: Name;
  },
): ExternalToolDefinition<S, NoInfer<ToolInput<S, WithDefaults>>, Context, WithDefaults> &
  Declared<Name, unknown>;
export function defineTool(definition: Tool<never>): Tool<never> {
  checkRun(definition);
  return definition;
}

export function checkRun({ name, run, external }: Tool<never>): void {
  const tool = `Tool ${JSON.stringify(name)}`;
  if (external && run) throw new TypeError(`${tool} is external, so it cannot have a run function.`);
  if (!external && typeof run !== "function") throw new TypeError(`${tool} has no run function.`);
  if (types.isGeneratorFunction(run)) {
    throw new TypeError(
      `${tool} has a generator as run. Return the result, and report on the way with progress().`,
    );
  }
}
