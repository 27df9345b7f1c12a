import type { ConverseRequest, Message, Tool, ToolChoice } from "@aws-sdk/client-bedrock-runtime";
import { sharedClient } from "../../bedrock/client/shared-client.js";
import type { History } from "../../history/history.js";
import { isQuestion, type Part } from "../../history/parts.js";
import { clientCalls, removedIn } from "../../support/converse/blocks.js";
import { invalidRequest } from "../../support/errors/conversation-error.js";
import { notify } from "../../support/values.js";
import { toolSetBehind, type ToolSet } from "../../tools/tool-set.js";
import { createToolbox, type Toolbox } from "../../tools/toolbox.js";
import type { Plan } from "../hooks.js";
import type { ConversationOptions } from "../options.js";
import type { Run } from "../run.js";
import { isOwnOption } from "../start/option-forms.js";

const NO_TOOLS = /* @__PURE__ */ createToolbox([]);

/** What the step in progress sends and may run: the options, as the `plan` hooks leave them. */
export async function planStep(run: Run): Promise<Plan> {
  const { toolbox = NO_TOOLS, client = sharedClient(), modelFamily, toolConfig } = run.options;
  const choice = toolConfig?.toolChoice;
  const isForced = run.tally.step === 1 && choice && !wasMet(choice, run.history.parts);
  const request = {
    ...requestFieldsOf(run.options),
    messages: messagesFor(run),
    toolConfig: { tools: toolConfig?.tools, toolChoice: isForced ? choice : undefined },
  };

  let plan: Plan = { request: withTools(request, toolbox, toolbox), toolbox, client, modelFamily };
  for (const layer of run.middleware) {
    if (!layer.plan) continue;
    const before = plan.toolbox;
    plan = await run.lifetime.bounded(layer.plan({ ...plan }, run.handle));
    if (!plan?.request || !plan.toolbox || !toolSetBehind(plan.toolbox.runTool)) {
      throw invalidRequest("A plan hook must return the plan or a copy, with a toolbox from createToolbox.");
    }
    if (plan.toolbox !== before) plan = { ...plan, request: withTools(plan.request, plan.toolbox, before) };
  }
  return plan;
}

function messagesFor({ history, journal, shortForm, handover, hookMessages, warn }: Run): Message[] {
  const blocks = shortForm.update(journal.conversation, warn);
  hookMessages.startStep();
  return handover.mended(hookMessages.handOut(blocks, shortForm.isWhole ? history.messages : undefined));
}

/** The plan's tools that a request leaves out, or that a `toolRemoval` block withdraws, in it or in the history. */
export function withheldBy(
  request: ConverseRequest,
  toolbox: Pick<Toolbox, "toolConfig">,
  history: History,
): string[] {
  const removed = [
    ...removedIn(history.parts.filter(({ kind }) => kind === "system")),
    ...removedIn(request.messages?.filter(({ role }) => role === "system")),
  ];
  const sent = request.toolConfig?.tools ?? [];
  if (toolbox.toolConfig?.tools?.every((tool, index) => tool === sent[index])) return removed;
  const offered = new Set(namesOf(sent));
  return [...namesOf(toolbox.toolConfig?.tools).filter((name) => !offered.has(name)), ...removed];
}

/** Only what the step offered may run. */
export function offeredTools(
  run: Run,
  { toolbox = NO_TOOLS }: { toolbox: Plan["toolbox"] | undefined },
  withheld: string[],
): ToolSet {
  const { context } = run.options;
  const { find, options } = toolSetBehind(toolbox.runTool, {
    context,
    signal: run.lifetime.signal,
  }) as ToolSet;
  // Hidden tools are offered through the gateway that calls them.
  const isGatewayShut = withheld.some((name) => find(name)?.gateway === "calls");
  const findOffered: typeof find = (name) =>
    withheld.includes(name) || (isGatewayShut && find(name)?.hidden) ? undefined : find(name);
  return {
    find: findOffered,
    options: {
      ...options,
      onWarning(warning) {
        notify(options.onWarning, warning);
        run.handle.warn(warning);
      },
      onProgress(data, call) {
        if (run.middleware.some((layer) => layer.progress?.(data, call, run.handle) === false)) return;
        notify(options.onProgress, data, call);
        run.emit({ type: "tool_progress", toolUseId: call.toolUseId, name: call.name, data });
      },
    },
  };
}

function requestFieldsOf(options: ConversationOptions): ConverseRequest {
  const { modelId, system } = options;
  const fields = Object.fromEntries(Object.entries(options).filter(([name]) => !isOwnOption(name)));
  return { ...fields, modelId, system: typeof system === "string" ? [{ text: system }] : system };
}

/** The request with the tools of `toolbox` in place of those of `before`. Others, such as system tools, stay. */
function withTools(
  request: ConverseRequest,
  toolbox: Pick<Toolbox, "toolConfig">,
  before: Pick<Toolbox, "toolConfig">,
): ConverseRequest {
  const { tools: given = [], toolChoice } = request.toolConfig ?? {};
  const own = toolbox.toolConfig?.tools ?? [];
  const replaced = new Set(given.length > 0 ? [...namesOf(before.toolConfig?.tools), ...namesOf(own)] : []);
  const tools = [...own, ...given.filter(({ toolSpec }) => !replaced.has(toolSpec?.name ?? ""))];
  if (tools.length === 0) return { ...request, toolConfig: undefined };
  // A tool that has just been taken away cannot be forced.
  const forced = toolChoice?.tool?.name;
  const isGone = forced !== undefined && replaced.has(forced) && !namesOf(own).includes(forced);
  return { ...request, toolConfig: { tools, ...(toolChoice && !isGone && { toolChoice }) } };
}

function namesOf(tools: Tool[] = []): string[] {
  return tools.flatMap(({ toolSpec }) => toolSpec?.name ?? []);
}

/** A tool is forced once for each question, however many runs it takes to answer it. */
function wasMet({ any, tool }: ToolChoice, parts: readonly Part[]): boolean {
  const exchange = parts.slice(Math.max(parts.findLastIndex(isQuestion), 0));
  const names = exchange.flatMap((part) =>
    isQuestion(part) ? (part.gap?.tools ?? []) : clientCalls(part.content).map(({ name }) => name),
  );
  return names.some((name) => any ?? name === tool?.name);
}
