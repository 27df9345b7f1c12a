import { convertToModelMessages, createUIMessageStreamResponse, streamText, toUIMessageStream } from "ai";
import { options } from "../contestants/vercel.mjs";

export function newRoute() {
  return async (request) => {
    const { messages } = await request.json();
    const { stream } = streamText({ ...options, messages: await convertToModelMessages(messages) });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream }) });
  };
}
