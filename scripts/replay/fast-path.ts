import assert from "node:assert/strict";
import { Readable } from "node:stream";
import {
  BedrockRuntimeClient,
  ConverseStreamCommand,
  type ConverseStreamOutput,
} from "@aws-sdk/client-bedrock-runtime";
import { FastDeltas } from "../../lib/bedrock/wire/fast-deltas.js";

/** The sizes of the chunks, used in turn. A socket would join small ones, so no network is involved. */
const CHUNKINGS = [[1], [2, 3, 5, 7, 11], [12], [100], [1000], [Infinity]];

/** The fast path gives the events, or the error, that the SDK alone gives. This resolves to how many it read itself. */
export async function checkFastPath(body: Uint8Array, chunkings = CHUNKINGS): Promise<number> {
  let fast = 0;
  for (const sizes of chunkings) {
    const bySdk = await decode(chunksOf(body, sizes), false);
    const mixed = await decode(chunksOf(body, sizes), true);
    assert.deepEqual(mixed.events, bySdk.events);
    assert.equal(mixed.error, bySdk.error);
    fast = mixed.events.length - mixed.decodedBySdk;
  }
  return fast;
}

function* chunksOf(body: Uint8Array, sizes: number[]): Generator<Uint8Array> {
  for (let start = 0, turn = 0; start < body.length; turn++) {
    const end = start + (sizes[turn % sizes.length] ?? 1);
    yield Buffer.from(body.subarray(start, end));
    start = end;
  }
}

async function decode(chunks: Iterable<Uint8Array>, usesFastPath: boolean) {
  const client = clientAnswering(chunks);
  const events: ConverseStreamOutput[] = [];
  const command = new ConverseStreamCommand({ modelId: "any" });
  const deltas = usesFastPath ? new FastDeltas(command) : undefined;
  let error: string | undefined;
  try {
    const { stream } = await client.send(command);
    if (deltas) await deltas.read(stream, (event) => events.push(event));
    else for await (const event of stream ?? []) events.push(event);
  } catch (thrown) {
    error = String(thrown);
  }
  return { events, error, decodedBySdk: deltas?.eventsFromSdk ?? events.length };
}

function clientAnswering(chunks: Iterable<Uint8Array>): BedrockRuntimeClient {
  const response = { statusCode: 200, headers: {}, body: Readable.from(chunks) };
  return new BedrockRuntimeClient({
    region: "us-east-1",
    endpoint: "http://127.0.0.1",
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    maxAttempts: 1,
    requestHandler: { handle: () => Promise.resolve({ response }) },
  });
}
