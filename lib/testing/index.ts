import { text } from "node:stream/consumers";
import type { ApplyGuardrailRequest } from "@aws-sdk/client-bedrock-runtime";
import { createClient } from "../bedrock/client/client.js";
import { isRecord } from "../support/values.js";
import { applyGuardrail } from "./apply-guardrail.js";
import { Decoder } from "./decoder.js";
import { FAMILY_RULES, NO_CACHING } from "./family-rules.js";
import { PromptCache } from "./prompt-cache.js";
import { type InputUsage, respond, sendError, toResponse } from "./respond.js";
import { COMMON_RULES } from "./rules.js";
import { listen, type Request, type Response } from "./server.js";
import { Signatures } from "./signatures.js";
import { TokenCounter } from "./tokens.js";
import type {
  LocalBedrock,
  LocalBedrockOptions,
  LocalGuardrailRequest,
  LocalReply,
  LocalRequest,
  Script,
} from "./types.js";

export { checkStore } from "./check-store/check-store.js";
export type * from "./types.js";

const TOO_LONG = "Input is too long for requested model.";

/** A Converse endpoint on loopback that plays a script, and refuses what Bedrock refuses. */
export async function startLocalBedrock(
  script: Script,
  {
    models = {},
    guardrail = [],
    cache = false,
    contextTokens = Infinity,
    bytesPerToken = 4,
  }: LocalBedrockOptions = {},
): Promise<LocalBedrock> {
  if (!(bytesPerToken > 0)) throw new RangeError("bytesPerToken must be more than 0.");
  if (!(contextTokens > 0)) throw new RangeError("contextTokens must be more than 0.");
  const requests: LocalRequest[] = [];
  const guardrailRequests: LocalGuardrailRequest[] = [];
  const signatures = new Signatures();
  const decoder = new Decoder();
  const counter = new TokenCounter(bytesPerToken);
  const promptCache = cache ? new PromptCache(counter) : undefined;
  const modelOf = ({ modelId }: LocalRequest) => models[modelId] ?? modelId;
  const thrown: unknown[] = [];
  let played = 0;

  /** An assertion inside a script must fail its test, whatever the program under test makes of the error. */
  function watched<Args extends unknown[], Result>(play: (...args: Args) => Result) {
    return async (...args: Args): Promise<Awaited<Result>> => {
      try {
        return await play(...args);
      } catch (error) {
        thrown.push(error);
        throw error;
      }
    };
  }

  function refusalOf(request: LocalRequest): string | undefined {
    const model = modelOf(request);
    const familyRules = FAMILY_RULES.filter(([modelIds]) => modelIds.test(model)).map(([, rule]) => rule);
    for (const rule of [...COMMON_RULES, ...familyRules, () => signatures.check(request, model)]) {
      for (const message of rule(request)) return message;
    }
    return counter.ofRequest(request) > contextTokens ? TOO_LONG : undefined;
  }

  function inputUsageOf(request: LocalRequest, reply: LocalReply): InputUsage {
    const tokens = counter.ofRequest(request);
    // A request that fails never reaches the model, so it caches nothing.
    if (!promptCache || reply.error) return { inputTokens: tokens };
    const { read, written } = promptCache.charge(request, modelOf(request));
    return {
      inputTokens: tokens - read - written,
      cacheReadInputTokens: read,
      cacheWriteInputTokens: written,
    };
  }

  async function nextReply(request: LocalRequest): Promise<LocalReply> {
    const index = played++;
    const line = typeof script === "function" ? script : script[index];
    if (line === undefined) throw new Error(`the script has no reply for request ${index + 1}`);
    const reply = typeof line === "function" ? await watched(line)(request, index) : line;
    return typeof reply === "string" || Array.isArray(reply) ? { content: reply } : reply;
  }

  async function serve(incoming: Request, response: Response): Promise<void> {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const [, modelId, operation] =
      /^\/model\/(.+)\/(converse|converse-stream)$/.exec(incoming.url ?? "") ?? [];
    const fields = decoder.decode(await text(incoming));
    const [, guardrailId, guardrailVersion] =
      /^\/guardrail\/(.+)\/version\/(.+)\/apply$/.exec(incoming.url ?? "") ?? [];
    if (guardrailId && isRecord(fields)) {
      const guardrailIdentifier = decodeURIComponent(guardrailId);
      const request = { ...fields, guardrailIdentifier, guardrailVersion } as ApplyGuardrailRequest;
      const verdicts = typeof guardrail === "function" ? watched(guardrail) : guardrail;
      return applyGuardrail(request, { script: verdicts, requests: guardrailRequests }, response);
    }
    if (!modelId || !isRecord(fields))
      return sendError(response, { name: "UnknownOperationException", status: 404 });

    const request = {
      messages: [],
      ...fields,
      modelId: decodeURIComponent(modelId),
      operation,
      headers: incoming.headers,
    } as LocalRequest;
    requests.push(request);
    if (thrown.length > 0) throw thrown[0];
    const message = refusalOf(request);
    if (message) {
      request.refusal = message;
      return sendError(response, {
        name: message === NO_CACHING ? "AccessDeniedException" : "ValidationException",
        message,
      });
    }
    const reply = await nextReply(request);
    const answer = toResponse(reply, inputUsageOf(request, reply), counter);
    if (!reply.error) request.usage = answer.usage;
    signatures.issue(request, answer.output?.message?.content ?? []);
    await respond(response, { reply, answer, operation: request.operation }, gone.signal);
  }

  const server = await listen((incoming, response) => {
    serve(incoming, response).catch((error: unknown) => {
      if (response.headersSent) return void response.destroy();
      // Not a 500, which would be retried: a broken script should fail its test at once.
      sendError(response, {
        name: "ValidationException",
        message: `The local endpoint failed: ${String(error)}`,
      });
    });
  });
  const credentials = { accessKeyId: "local", secretAccessKey: "local" };
  const client = createClient({ endpoint: server.url, region: "us-east-1", credentials });
  return {
    url: server.url,
    client,
    requests,
    guardrailRequests,
    get connections() {
      return server.connections();
    },
    async close() {
      client.destroy();
      await server.close();
      const failures = thrown.splice(0);
      if (failures.length > 0) throw failures[0];
    },
  };
}
