// The operations sample's scripted Bedrock. Its first region throttles the main model, and its guardrail masks emails.
import { startLocalBedrock, type LocalRequest, type Script } from "converse-tools/testing";
import { resultsIn } from "./model.js";

const MODEL_ID: string = "us.anthropic.claude-sonnet-4-6";
const CHEAP_MODEL_ID: string = "us.amazon.nova-micro-v1:0";

const call = (name: string, input: object) => [{ toolUse: { name, input } }];
const lastResult = (request: LocalRequest) => resultsIn(request).at(-1) ?? "";
const errorLine = (request: LocalRequest) => /ERROR[^"\n]*/.exec(resultsIn(request).join("\n"))?.[0];

/** Each call is made from what the tools really said. */
const mainModel: Script = [
  call("search_tools", { query: "read a text file" }),
  (request) => {
    const [best] = JSON.parse(lastResult(request)) as { name: string }[];
    return call("call_tool", { name: best?.name, input: { path: "deploy.log" } });
  },
  (request) => {
    const toolUseId = request.messages.at(-1)?.content?.[0]?.toolResult?.toolUseId;
    return call("read_result", { toolUseId, find: "ERROR" });
  },
  call("search_tools", { query: "explain a line of a log" }),
  (request) => call("call_tool", { name: "diagnose", input: { task: errorLine(request) } }),
  (request) => `The log ends in "${errorLine(request)}". ${String(JSON.parse(lastResult(request)))}`,
];

export async function startStandIns() {
  console.log("The model is scripted; the tools really run. Set BEDROCK_MODEL_ID to use Bedrock.\n");
  const guardrail = () => ({ mask: { EMAIL: /\w+@example\.com/g } });
  const first = await startLocalBedrock(
    ({ modelId }) =>
      modelId === MODEL_ID ? { error: "ThrottlingException" } : "Free some space, and deploy again.",
    { guardrail },
  );
  const second = await startLocalBedrock(mainModel);
  return {
    client: first.client,
    otherRegion: second.client,
    modelId: MODEL_ID,
    cheapModelId: CHEAP_MODEL_ID,
    guardrail: { guardrailIdentifier: "local", guardrailVersion: "1" },
    close: async (): Promise<void> => void (await Promise.all([first.close(), second.close()])),
  };
}
