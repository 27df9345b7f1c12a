// Reads recorded exchanges with none of the library's code, so that what they expect is independent of it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type {
  ContentBlock,
  ConverseRequest,
  ConverseResponse,
  ConverseStreamOutput,
} from "@aws-sdk/client-bedrock-runtime";

/** `request` and `response` are wire JSON: bytes are base64. */
export interface Exchange {
  name: string;
  operation: "converse" | "converse-stream";
  modelId: string;
  request: Omit<ConverseRequest, "modelId">;
  status: number;
  errorType: string | null;
  response?: ConverseResponse & { message?: string };
  eventStreamBase64?: string;
}

export interface RecordedReply {
  text: string;
  calls: { name?: string; input: unknown }[];
  signatures: string[];
  stopReason?: string;
  usage?: ConverseResponse["usage"];
  trace?: ConverseResponse["trace"];
}

export function readExchanges(folder: string): Exchange[] {
  const files = readdirSync(folder).filter((file) => file.endsWith(".json"));
  return files.flatMap((file) => {
    const { exchanges } = JSON.parse(readFileSync(join(folder, file), "utf8")) as { exchanges: Exchange[] };
    return exchanges.map((exchange, index) => ({ ...exchange, name: `${file} #${index}` }));
  });
}

export function replyOf({ response, eventStreamBase64 }: Exchange): RecordedReply {
  return eventStreamBase64
    ? streamedReply(eventsIn(Buffer.from(eventStreamBase64, "base64")))
    : wholeReply(response);
}

/** A guardrail intervened, but only to mask. */
export function isMasked({ stopReason, trace }: RecordedReply): boolean {
  const actions = JSON.stringify(trace ?? {});
  return (
    stopReason === "guardrail_intervened" &&
    actions.includes('"action":"ANONYMIZED"') &&
    !actions.includes('"action":"BLOCKED"')
  );
}

export function signaturesIn(blocks: ContentBlock[] = []): string[] {
  return blocks.flatMap(({ reasoningContent }) => reasoningContent?.reasoningText?.signature || []);
}

function wholeReply(response: ConverseResponse | undefined): RecordedReply {
  const blocks = response?.output?.message?.content ?? [];
  return {
    text: blocks
      .flatMap(({ text, citationsContent }) => text ?? citationsContent?.content?.map((part) => part.text))
      .join(""),
    calls: blocks.flatMap(({ toolUse }) =>
      toolUse && toolUse.type !== "server_tool_use" ? [{ name: toolUse.name, input: toolUse.input }] : [],
    ),
    signatures: signaturesIn(blocks),
    stopReason: response?.stopReason,
    usage: response?.usage,
    trace: response?.trace,
  };
}

function streamedReply(events: ConverseStreamOutput[]): RecordedReply {
  const deltas = events.flatMap(({ contentBlockDelta }) => contentBlockDelta ?? []);
  const stopReason = events.find((event) => event.messageStop)?.messageStop?.stopReason;
  const calls = events.flatMap(({ contentBlockStart: opening }) => {
    const call = opening?.start?.toolUse;
    if (!call || call.type === "server_tool_use" || stopReason === "max_tokens") return [];
    const pieces = deltas.filter((piece) => piece.contentBlockIndex === opening.contentBlockIndex);
    return [
      {
        name: call.name,
        input: JSON.parse(pieces.map(({ delta }) => delta?.toolUse?.input).join("") || "{}") as unknown,
      },
    ];
  });
  return {
    text: deltas.map(({ delta }) => delta?.text).join(""),
    calls,
    signatures: deltas.flatMap(({ delta }) => delta?.reasoningContent?.signature || []),
    stopReason,
    usage: events.find((event) => event.metadata)?.metadata?.usage,
    trace: events.find((event) => event.metadata)?.metadata?.trace,
  };
}

/** A frame is its length, its headers' length, a checksum, the headers, the payload and another checksum. */
function eventsIn(stream: Buffer): ConverseStreamOutput[] {
  const events: ConverseStreamOutput[] = [];
  for (let start = 0; start < stream.length; start += stream.readUInt32BE(start)) {
    const payloadAt = start + 12 + stream.readUInt32BE(start + 4);
    const name = /:event-type...([a-zA-Z]+)/s.exec(stream.toString("latin1", start, payloadAt))?.[1] ?? "";
    const payload = stream.toString("utf8", payloadAt, start + stream.readUInt32BE(start) - 4);
    events.push({ [name]: JSON.parse(payload) as unknown } as never);
  }
  return events;
}
