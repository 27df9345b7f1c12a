// The real clients of both protocols, behind one set of actions so that each story is told once.
import { HttpAgent } from "@ag-ui/client";
import * as agUi from "converse-tools/ag-ui";
import * as aiSdk from "converse-tools/ai-sdk";
import { buildSync } from "esbuild";
import { delay } from "../support/helpers.js";

/** `ai` has only ES modules, which jest does not load. */
function loadAi() {
  const names = "AbstractChat, DefaultChatTransport, validateUIMessages";
  const helpers =
    "lastAssistantMessageIsCompleteWithApprovalResponses, lastAssistantMessageIsCompleteWithToolCalls";
  const stdin = { contents: `export { ${names}, ${helpers} } from "ai";`, resolveDir: __dirname };
  const { outputFiles } = buildSync({ stdin, bundle: true, format: "cjs", platform: "node", write: false });
  const loaded = { exports: {} };
  new Function("module", "require", outputFiles[0].text)(loaded, require);
  return loaded.exports;
}
export const ai = loadAi();

export const asJson = (value) => JSON.parse(JSON.stringify(value));

const AI_STATES = {
  "input-streaming": "writing",
  "approval-requested": "needs_approval",
  "output-available": "done",
  "output-error": "failed",
  "output-denied": "denied",
};

const isQuestion = ({ role, metadata }) => role === "user" && !metadata?.steering;

/** From the question that the post is about. */
function newestExchange(messages, messageId?) {
  const named = messages.findIndex(({ id }) => id === messageId);
  const upToIt = named < 0 ? messages : messages.slice(0, named + 1);
  return upToIt.slice(upToIt.findLastIndex(isQuestion));
}

function openUseChat(url, messages, { postsNewestOnly = false } = {}) {
  const prepareSendMessagesRequest = ({ id, messages, trigger, messageId }) => ({
    body: { id, messages: newestExchange(messages, messageId), trigger, messageId },
  });
  const state = {
    status: "ready",
    messages,
    pushMessage: (message) => (state.messages = [...state.messages, asJson(message)]),
    popMessage: () => (state.messages = state.messages.slice(0, -1)),
    replaceMessage: (index, message) => (state.messages = state.messages.with(index, asJson(message))),
    snapshot: asJson,
  };
  const askedToAnswer = [];
  const chat = new (class extends ai.AbstractChat {})({
    id: "c",
    state,
    onToolCall: ({ toolCall }) => void askedToAnswer.push(toolCall.toolCallId),
    transport: new ai.DefaultChatTransport({
      api: url,
      ...(postsNewestOnly && { prepareSendMessagesRequest }),
    }),
    sendAutomaticallyWhen: (given) =>
      ai.lastAssistantMessageIsCompleteWithApprovalResponses(given) ||
      ai.lastAssistantMessageIsCompleteWithToolCalls(given),
  });
  const parts = () => chat.messages.flatMap((message) => message.parts);
  async function settle() {
    do await delay(10);
    while (chat.status === "submitted" || chat.status === "streaming");
  }
  const decide = (id, fields) => chat.addToolApprovalResponse({ id, ...fields }).then(settle);
  return {
    client: chat,
    askedToAnswer,
    resume: () => chat.resumeStream().then(settle),
    messages: () => chat.messages,
    error: () => chat.error?.message,
    state: () => chat.messages.at(-1).metadata?.state,
    texts: () =>
      parts()
        .flatMap((part) => part.parts ?? part)
        .flatMap((part) => (part.type === "text" ? part.text : [])),
    calls: () =>
      parts()
        .filter(({ toolCallId }) => toolCallId)
        .map(({ toolCallId: id, state, input, output, errorText, providerExecuted, toolMetadata }) => ({
          id,
          earlier: toolMetadata?.earlier,
          state: AI_STATES[state] ?? (providerExecuted ? "open" : "needs_result"),
          input,
          output: output ?? errorText,
        })),
    send: (text, files = []) =>
      chat.sendMessage({
        text,
        files: files.map(({ base64, ...file }) => ({
          type: "file",
          ...file,
          url: `data:${file.mediaType};base64,${base64}`,
        })),
      }),
    sendUnanswered: (text) => chat.sendMessage({ text }),
    approve(id, input?) {
      if (input) parts().find(({ toolCallId }) => toolCallId === id).input = input;
      return decide(id, { approved: true });
    },
    refuse: (id, reason) => decide(id, { approved: false, reason }),
    answer: (toolCallId, output) => chat.addToolOutput({ toolCallId, output }).then(settle),
    regenerate: (body?) => chat.regenerate({ body }),
    edit: (index, text, body?) =>
      chat.sendMessage({ text, messageId: chat.messages[2 * index].id }, { body }),
    stop: () => chat.stop(),
  };
}

function openAgent(url, initialMessages, { postsNewestOnly = false } = {}) {
  const agent = new HttpAgent({ url, threadId: "c", initialMessages });
  if (postsNewestOnly)
    agent.use((input, next) => next.run({ ...input, messages: newestExchange(input.messages) }));
  let error;
  let isOutOfStep = false;
  let finished;
  async function run(parameters = {}) {
    error = undefined;
    const subscriber = {
      onCustomEvent: ({ event }) => void (isOutOfStep ||= event.name === "out_of_step"),
      onRunErrorEvent: ({ event }) => void (error = event.code),
      onRunFinishedEvent: ({ event }) => void (finished = event.outcome),
    };
    await agent.runAgent(parameters, subscriber);
  }
  const cancelled = () => agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "cancelled" }));
  const decide = (interruptId, payload) => run({ resume: [{ interruptId, status: "resolved", payload }] });
  const questions = () => agent.messages.filter(isQuestion);
  function goBackTo(question, forwardedProps) {
    agent.setMessages([
      ...agent.messages.slice(
        0,
        agent.messages.findIndex(({ id }) => id === question.id),
      ),
      question,
    ]);
    return run({ resume: cancelled(), forwardedProps });
  }
  function outputOf(id) {
    const { content } = agent.messages.find(({ toolCallId }) => toolCallId === id) ?? {};
    return content === "denied" || !content
      ? undefined
      : /^[[{]/.test(content)
        ? JSON.parse(content)
        : content;
  }
  const toPart = ({ base64, mediaType, filename }) => ({
    type: mediaType.startsWith("image/") ? "image" : "document",
    source: { type: "data", value: base64, mimeType: mediaType },
    ...(filename && { metadata: { filename } }),
  });
  return {
    client: agent,
    outcome: () => finished,
    isOutOfStep: () => isOutOfStep,
    messages: () => agent.messages,
    error: () => error,
    state: () => questions().at(-1).metadata?.state,
    texts: () =>
      agent.messages.flatMap(({ role, content }) => (/user|assistant/.test(role) && content) || []),
    calls: () =>
      agent.messages
        .flatMap(({ toolCalls = [] }) => toolCalls)
        .map(({ id, metadata, function: { arguments: input } }) => ({
          id,
          earlier: metadata?.earlier,
          state: metadata?.state ?? "writing",
          input: metadata && JSON.parse(input),
          output: outputOf(id),
        })),
    send(text, files?) {
      const content = files ? [...files.map(toPart), { type: "text", text }] : text;
      agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
      return run({ resume: cancelled() });
    },
    /** Forgets the interrupts, as a reload does. */
    sendUnanswered(text) {
      agent.pendingInterrupts = [];
      return this.send(text);
    },
    approve: (id, editedArgs?) => decide(id, { approved: true, editedArgs }),
    refuse: (id, reason) => decide(id, { approved: false, reason }),
    answer(toolCallId, output) {
      agent.addMessage({
        id: crypto.randomUUID(),
        role: "tool",
        toolCallId,
        content: JSON.stringify(output),
      });
      return run();
    },
    regenerate: (props?) => goBackTo(questions().at(-1), props),
    edit: (index, content, props?) => goBackTo({ ...questions()[index], content }, props),
    stop: () => agent.abortRun(),
  };
}

/** Less what no event can draw: a result's `error`, the order of a step's results, and a message that is gone. */
function comparableInAgUi(messages) {
  const kept = asJson(messages.filter(({ activityType }) => activityType !== "discarded"));
  for (const message of kept) {
    message.id = message.id.replace(/~\d+$/, "");
    delete message.error;
    delete message.metadata?.discarded;
  }
  for (const message of kept) if (message.role === "tool") message.id = message.toolCallId;
  const results = kept.filter(({ role }) => role === "tool").sort((a, b) => a.id.localeCompare(b.id));
  return { messages: kept.map((message) => (message.role === "tool" ? "a result" : message)), results };
}

export const USE_CHAT = { ...aiSdk, open: openUseChat, comparable: asJson };
export const AG_UI = { ...agUi, open: openAgent, comparable: comparableInAgUi };
export const BOTH_PROTOCOLS = [
  ["useChat", USE_CHAT],
  ["AG-UI", AG_UI],
];
