import type { ContentBlock, ConverseResponse } from "@aws-sdk/client-bedrock-runtime";
import { blocksOf } from "../support/converse/blocks.js";
import { stateOfReply } from "../support/converse/stop-reasons.js";
import { answerAsText, type AnswerFormat } from "./answer-format.js";
import type { Outgoing } from "./build-request.js";
import { LeakFilter } from "./families/leaks.js";
import { askingForTrace, withoutOurTrace, withoutUnscannedText } from "./guardrail.js";
import type { Model } from "./model.js";
import { MalformedReply, type SdkError } from "./refusals/failures.js";
import { send, type SendSettings } from "./wire/send.js";

/**
 * Sends a request once, and gives the reply in the conversation's own terms: its tools' names, and no leaked markers.
 * `onAccepted` hears of any reply, also of one that turns out to be malformed.
 */
export async function attempt(
  outgoing: Outgoing,
  { markers, transport }: Model,
  settings: SendSettings & {
    format: AnswerFormat | undefined;
    onAccepted: (response: ConverseResponse) => void;
  },
): Promise<ConverseResponse> {
  const { request, names, toolNames } = outgoing;
  const { format } = settings;
  const expectsJson = Boolean(format ?? request.outputConfig?.textFormat);
  const leaks = new LeakFilter({ markers, toolNames, expectsJson }, (delta) =>
    settings.onDelta(delta.type === "tool_input" ? { ...delta, name: names.fromWire(delta.name) } : delta),
  );

  const received = await send({ ...outgoing, request: askingForTrace(request) }, transport, {
    ...settings,
    onDelta: (delta) => leaks.push(delta),
  });
  const response = withoutOurTrace(received, request);
  settings.onAccepted(response);
  try {
    const state = stateOfReply(response, request.inferenceConfig?.maxTokens);
    if (state === "malformed") throw new MalformedReply(`the model's reply was ${response.stopReason}`);
    const content =
      withoutUnscannedText(response, outgoing) ??
      leaks
        .finish(blocksOf(response.output?.message), state !== "whole", response.stopReason)
        .map(withOwnName);
    return answerAsText({ ...response, output: { message: { role: "assistant", content } } }, format);
  } catch (error) {
    throw Object.assign(error as Error, { $metadata: (response as SdkError).$metadata });
  }

  function withOwnName(block: ContentBlock): ContentBlock {
    return block.toolUse
      ? { toolUse: { ...block.toolUse, name: names.fromWire(block.toolUse.name) } }
      : block;
  }
}
