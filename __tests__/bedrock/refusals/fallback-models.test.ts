import { withDurableExecution } from "@aws/durable-execution-sdk-js";
import { LocalDurableTestRunner } from "@aws/durable-execution-sdk-js-testing";
import { createToolbox } from "converse-tools";
import { runDurableConversation } from "converse-tools/durable";
import {
  BOTH_FORMS,
  call,
  CLAUDE,
  endpoint,
  LLAMA,
  NOVA,
  play,
  thought,
  tool,
} from "../../support/helpers.js";
import { invalid, partsOf } from "./chat.js";

const THROTTLED = { error: "ThrottlingException" };
const spending = (content, inputTokens) => ({ content, usage: { inputTokens, outputTokens: 0 } });
const modelsOf = ({ requests }) => requests.map(({ modelId }) => modelId);
const toNova = () => ({ toolbox: createToolbox([tool("look")]), fallbackModels: [{ modelId: NOVA }] });
/** Claude takes the first step and is then throttled. Nova takes two more. */
const HANDOVER = [
  spending([thought("Hm.", "signed"), call("a", "look")], 100),
  THROTTLED,
  THROTTLED,
  spending([call("b", "look")], 20),
  spending("Done.", 3),
];
const AFTER_HANDOVER = {
  status: "done",
  modelId: NOVA,
  usage: { totalTokens: 123 },
  usageByModel: { [CLAUDE]: { totalTokens: 100 }, [NOVA]: { totalTokens: 23 } },
  warnings: [{ code: "fallback_model" }],
};

describe.each(BOTH_FORMS)("%s", (_, run) => {
  test.each(["ThrottlingException", "ServiceUnavailableException"])(
    "after two attempts that end in %s, the next model is tried",
    async (error) => {
      const fallbackModels = [{ modelId: NOVA }, { modelId: LLAMA }];
      const script = ({ modelId }) => (modelId === LLAMA ? "Done." : { error });
      expect(modelsOf(await play(run, script, { fallbackModels }))).toEqual([
        CLAUDE,
        CLAUDE,
        NOVA,
        NOVA,
        LLAMA,
      ]);
    },
  );

  test("the run stays with the model that answers, and the next run starts from the first", async () => {
    const bedrock = await endpoint([...HANDOVER, "Again."]);
    const { messages } = await run({ ...bedrock.options, ...toNova(), prompt: "One?" });
    await run({ ...bedrock.options, ...toNova(), messages, prompt: "Two?" });
    expect(modelsOf(bedrock)).toEqual([CLAUDE, CLAUDE, CLAUDE, NOVA, NOVA, CLAUDE]);
  });

  test("the result says who answered last and what each model used, and warns once", async () => {
    expect((await play(run, HANDOVER, toNova())).result).toMatchObject(AFTER_HANDOVER);
  });

  test("the request is fitted to the fallback's family", async () => {
    const { requests } = await play(run, HANDOVER, toNova());
    expect(partsOf(requests.at(-1)).filter((block) => block.reasoningContent)).toEqual([]);
  });

  test("a fallback with a client of its own is asked through it", async () => {
    const otherRegion = await endpoint(["From afar."]);
    const fallbackModels = [{ modelId: CLAUDE, client: otherRegion.client }];
    const { result } = await play(run, () => THROTTLED, { fallbackModels });
    expect(result).toMatchObject({ text: "From afar.", warnings: [{ code: "fallback_model" }] });
  });

  test("a fallback inherits the request's fields, except additionalModelRequestFields", async () => {
    const inherited = {
      system: [{ text: "Be brief." }],
      guardrailConfig: { guardrailIdentifier: "g", guardrailVersion: "1" },
    };
    const own = { modelId: NOVA, inferenceConfig: { maxTokens: 7 } };
    const { requests } = await play(run, [THROTTLED, THROTTLED, "Done."], {
      ...inherited,
      inferenceConfig: { maxTokens: 99 },
      additionalModelRequestFields: { top_k: 3 },
      fallbackModels: [own],
    });
    expect(requests[2]).toMatchObject({ ...inherited, ...own });
    expect(requests[2]).not.toHaveProperty("additionalModelRequestFields");
  });

  test("the last model gets all of its attempts, and its failure is the error", async () => {
    const played = await play(run, () => THROTTLED, {
      ...toNova(),
      retry: { baseDelayMs: 0, maxAttempts: 3 },
    });
    expect(modelsOf(played)).toEqual([CLAUDE, CLAUDE, NOVA, NOVA, NOVA]);
    expect(played.error.code).toBe("throttled");
  });

  test.each([
    ["an invalid request", invalid("The provided model identifier is invalid.")],
    ["denied access", { error: "AccessDeniedException" }],
  ])("%s does not lead to a fallback", async (_, reply) => {
    expect(modelsOf(await play(run, () => reply, toNova()))).toEqual([CLAUDE]);
  });
});

describe("a durable run", () => {
  beforeAll(() => LocalDurableTestRunner.setupTestEnvironment({ skipTime: true }));
  afterAll(() => LocalDurableTestRunner.teardownTestEnvironment());

  test("replayed after each step, it stays with the fallback and reports the same", async () => {
    const bedrock = await endpoint(HANDOVER);
    const handlerFunction = withDurableExecution(async (_, context) => {
      // A wait ends the invocation, so the engine replays the handler from its start.
      const replaying = {
        waitForCallback: (...args) => context.waitForCallback(...args),
        async step(...args) {
          const value = await context.step(...args);
          await context.wait({ seconds: 1 });
          return value;
        },
      };
      return {
        ...(await runDurableConversation(replaying, { ...bedrock.options, ...toNova(), prompt: "Hi." })),
      };
    });
    const execution = await new LocalDurableTestRunner({ handlerFunction }).run();
    expect(execution.getInvocations().length).toBeGreaterThan(1);
    expect(execution.getResult()).toMatchObject(AFTER_HANDOVER);
    expect(modelsOf(bedrock)).toEqual([CLAUDE, CLAUDE, CLAUDE, NOVA, NOVA]);
  });
});
