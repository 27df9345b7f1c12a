// Usage: npm run replay -- DIR
import { checkAccepted, checkCollected, checkRefused } from "./checks.js";
import { checkFastPath } from "./fast-path.js";
import { isMasked, readExchanges, replyOf } from "./recordings.js";

process.env.AWS_EC2_METADATA_DISABLED = "true";

async function main(folder: string | undefined): Promise<void> {
  const exchanges = folder ? readExchanges(folder) : [];
  if (exchanges.length === 0) throw new Error("Give a folder of recordings: npm run replay -- DIR");
  const tally = new Map<string, { passed: number; failed: number }>();
  let masked = 0;
  let fastDeltas = 0;
  for (const exchange of exchanges) {
    const kind = exchange.status === 200 ? exchange.operation : "errors";
    const counts = tally.get(kind) ?? { passed: 0, failed: 0 };
    tally.set(kind, counts);
    try {
      await (kind === "errors" ? checkRefused(exchange) : checkAccepted(exchange));
      const { eventStreamBase64: stream } = exchange;
      if (stream) fastDeltas += await checkFastPath(Buffer.from(stream, "base64"));
      if (stream) await checkCollected(exchange);
      counts.passed++;
      if (isMasked(replyOf(exchange))) masked++;
    } catch (error) {
      counts.failed++;
      process.exitCode = 1;
      console.error(`FAIL ${exchange.name}: ${String(error)}`);
    }
  }
  for (const [kind, { passed, failed }] of tally) console.log(`${kind}: ${passed} passed, ${failed} failed`);
  console.log(`masked by a guardrail, and done: ${masked}`);
  console.log(`deltas that the fast path read as the SDK does: ${fastDeltas}`);
}

main(process.argv[2]).catch((error: unknown) => {
  console.error(String(error));
  process.exitCode = 1;
});
