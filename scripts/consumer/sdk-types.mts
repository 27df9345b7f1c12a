// Compiles only if the library's types are those of the project's own SDK.
import { BedrockRuntimeClient, ConverseCommand, type Message } from "@aws-sdk/client-bedrock-runtime";
import { createClient, createToolbox, runConversation } from "converse-tools";
import { startLocalBedrock } from "converse-tools/testing";

export * as anthropic from "converse-tools/anthropic";
export * as sse from "converse-tools/sse";

declare const messages: Message[];
const { toolConfig } = createToolbox([]);
const result = await runConversation({ client: new BedrockRuntimeClient(), modelId: "m", messages });

const client: BedrockRuntimeClient = createClient({ assumeRole: { RoleArn: "arn", ExternalId: "shop" } });
await client.send(new ConverseCommand({ modelId: "m", messages: result.messages, toolConfig }));
export const local: BedrockRuntimeClient = (await startLocalBedrock([])).client;

// @ts-expect-error: a role's parameters are STS's.
createClient({ assumeRole: { RoleArn: "arn", DurationSeconds: "long" } });
