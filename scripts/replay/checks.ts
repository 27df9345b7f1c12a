import assert from "node:assert/strict";
import { ConverseStreamCommand, type ToolSpecification } from "@aws-sdk/client-bedrock-runtime";
import { Ajv2020 } from "ajv/dist/2020.js";
import {
  collectReply,
  ConversationError,
  createToolbox,
  runConversation,
  streamConversation,
  type ConversationOptions,
  type ConversationResult,
  type Delta,
  type Schema,
} from "converse-tools";
import { startLocalBedrock, type LocalBedrock, type Script } from "converse-tools/testing";
import { isMasked, replyOf, signaturesIn, type Exchange, type RecordedReply } from "./recordings.js";

const STATUSES: Record<string, string> = {
  max_tokens: "max_tokens",
  model_context_window_exceeded: "max_tokens",
  guardrail_intervened: "blocked",
  content_filtered: "blocked",
};

/** The endpoint accepts the recorded request, the loop makes of the reply what it says, and the chat goes on. */
export async function checkAccepted(exchange: Exchange): Promise<void> {
  const { modelId, operation, request, response, eventStreamBase64 } = exchange;
  const recorded = replyOf(exchange);
  const body = eventStreamBase64 ? Buffer.from(eventStreamBase64, "base64") : JSON.stringify(response);
  await withEndpoint(["The request as it was recorded.", { body }, "The follow-up."], async (bedrock) => {
    const url = `${bedrock.url}/model/${encodeURIComponent(modelId)}/${operation}`;
    await (await fetch(url, { method: "POST", body: JSON.stringify(request) })).arrayBuffer();

    const ran: RecordedReply["calls"] = [];
    const options = { ...optionsFor(exchange, ran), client: bedrock.client };
    const result = await runOneStep(options, operation);
    const status = statusOf(recorded);
    assert.equal(result.status, status);
    assert.equal(bedrock.requests.length, 2, "the library sends the request once");
    assert.deepEqual(
      result.warnings.map(({ code }) => code),
      hasUnseenDocument(exchange) ? ["file_left_out"] : [],
    );
    const expected = status === "max_steps" ? recorded.calls : [];
    assert.deepEqual(
      ran,
      expected.map((call) => withDefaults(call, exchange)),
    );
    if ("text" in result) assert.equal(result.text, answerOf(recorded, modelId));
    if ("partialText" in result) assert.equal(result.partialText, answerOf(recorded, modelId));
    for (const [field, tokens] of Object.entries(result.usage)) {
      assert.equal(tokens, recorded.usage?.[field as keyof typeof result.usage] ?? 0, field);
    }

    const prompt = status === "max_steps" ? undefined : "Go on.";
    assert.equal((await runConversation({ ...options, messages: result.messages, prompt })).status, "done");
    assert.deepEqual(
      bedrock.requests.flatMap(({ refusal }) => refusal ?? []),
      [],
    );
    const replayed = bedrock.requests.at(-1)?.messages.flatMap(({ content }) => signaturesIn(content));
    for (const signature of recorded.signatures)
      assert.ok(replayed?.includes(signature), "a signature is sent back");
  });
}

/** `collectReply` gives the reply and the deltas of the loop, on a model whose text the loop leaves as it is. */
export async function checkCollected({ eventStreamBase64 = "" }: Exchange): Promise<void> {
  const body = Buffer.from(eventStreamBase64, "base64");
  await withEndpoint([{ body }, { body }], async ({ client }) => {
    const modelId = "us.anthropic.claude-sonnet-4-6";
    const messages = [{ role: "user" as const, content: [{ text: "Hello." }] }];
    const deltas: Delta[] = [];
    const output = await client.send(new ConverseStreamCommand({ modelId, messages }));
    const collected = await collectReply(output, { onDelta: (delta) => deltas.push(delta) });

    let loops: object | undefined;
    const events: object[] = [];
    for await (const event of streamConversation({
      client,
      modelId,
      messages,
      maxSteps: 1,
      middleware: [{ model: async (_, next) => (loops = await next()) }],
    })) {
      if ("delta" in event) events.push(event);
    }
    const { output: reply, stopReason, trace } = collected;
    assert.deepEqual({ ...loops, output: reply, stopReason, ...(trace && { trace }) }, loops);
    assert.deepEqual(deltas, events);
  });
}

/** Claude accepts a tool's document in S3, and sees nothing of it. */
function hasUnseenDocument({ modelId, request }: Exchange): boolean {
  const results = (request.messages ?? []).flatMap(({ content = [] }) =>
    content.flatMap(({ toolResult }) => toolResult?.content ?? []),
  );
  return modelId.includes("claude") && results.some(({ document }) => document?.source?.s3Location);
}

function statusOf(reply: RecordedReply): string {
  const stopped = isMasked(reply) ? undefined : STATUSES[reply.stopReason ?? ""];
  return stopped ?? (reply.calls.length > 0 ? "max_steps" : "done");
}

function answerOf({ text }: RecordedReply, modelId: string): string {
  return modelId.includes("amazon.nova") ? text.replace(/^\s*<thinking>.*?<\/thinking>\s*/s, "") : text;
}

export async function checkRefused(exchange: Exchange): Promise<void> {
  const { status, errorType, response, operation } = exchange;
  const message = response?.message ?? "";
  const error = { status, message, name: errorType ?? "UnknownError" };
  // The request is plain, so that the endpoint's own rules do not answer first.
  await withEndpoint(
    () => ({ error }),
    async ({ client }) => {
      const options = { client, modelId: exchange.modelId, prompt: "Hello.", retry: { baseDelayMs: 0 } };
      await assert.rejects(runOneStep(options, operation), (thrown) => {
        assert.ok(thrown instanceof ConversationError);
        assert.equal(thrown.code, codeFor(status, message));
        return true;
      });
    },
  );
}

function codeFor(status: number, message: string): string {
  if (status === 403) return "access_denied";
  if (status === 429) return "throttled";
  if (status !== 400 && status !== 404) return "unavailable";
  return /too long|tokens exceeded|context limit/i.test(message) ? "context_overflow" : "invalid_request";
}

/** The recorded tools, with their real schemas. Each notes the input that it received. */
function optionsFor({ modelId, request }: Exchange, ran: RecordedReply["calls"]): ConversationOptions {
  const tools = specsIn(request).map(({ name = "", description, inputSchema, strict }) => ({
    name,
    description,
    strict,
    inputSchema: inputSchema?.json as Schema,
    run: (input: unknown) => ran.push({ name, input }),
  }));
  return {
    ...request,
    modelId,
    toolbox: createToolbox(tools, { concurrency: 1 }),
  };
}

function specsIn({ toolConfig }: Exchange["request"]): ToolSpecification[] {
  return (toolConfig?.tools ?? []).flatMap(({ toolSpec }) => toolSpec ?? []);
}

/** The call as its tool should receive it, by a stock Ajv. Defaults that break their own schema are not wanted. */
function withDefaults(call: RecordedReply["calls"][number], { request }: Exchange) {
  const schema = specsIn(request).find(({ name }) => name === call.name)?.inputSchema?.json as object;
  const input = structuredClone(call.input);
  const ajv = new Ajv2020({ useDefaults: true, strict: false, validateSchema: false, logger: false });
  return ajv.validate(schema, input) ? { ...call, input } : call;
}

async function runOneStep(
  options: ConversationOptions,
  operation: Exchange["operation"],
): Promise<ConversationResult> {
  if (operation === "converse") return runConversation({ ...options, maxSteps: 1 });
  let text = "";
  for await (const event of streamConversation({ ...options, maxSteps: 1 })) {
    if (event.type === "text") text += event.delta;
    if (event.type !== "end") continue;
    if ("text" in event.result) assert.equal(text, event.result.text);
    return event.result;
  }
  throw new Error("The stream had no end event.");
}

async function withEndpoint(script: Script, use: (bedrock: LocalBedrock) => Promise<void>) {
  const bedrock = await startLocalBedrock(script);
  await use(bedrock).finally(() => bedrock.close());
}
