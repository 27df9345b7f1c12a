// Capacity units by AWS's rules, from the sizes of the items.
import assert from "node:assert/strict";

const READ_UNIT_BYTES = 4096;
const WRITE_UNIT_BYTES = 1024;

/** Gives totals that grow with each request of the client. */
export function meterTraffic(client) {
  const traffic = { requests: 0, bytesRead: 0, readUnits: 0, writeUnits: 0 };

  function countQuery({ ConsistentRead, ProjectionExpression }, { Items }) {
    assert.equal(ProjectionExpression, undefined, "A projection hides the size that a query pays for.");
    const bytes = Items.reduce((sum, item) => sum + sizeOf(item), 0);
    const units = Math.max(Math.ceil(bytes / READ_UNIT_BYTES), 1);
    traffic.bytesRead += bytes;
    traffic.readUnits += ConsistentRead ? units : units / 2;
  }

  const meter = (next, context) => async (request) => {
    const { input } = request;
    traffic.requests++;
    // A put costs its units even if its condition fails.
    if (input.Item) traffic.writeUnits += Math.ceil(sizeOf(input.Item) / WRITE_UNIT_BYTES);
    const response = await next(request);
    if (context.commandName === "QueryCommand") countQuery(input, response.output);
    return response;
  };
  client.middlewareStack.add(meter, { step: "initialize" });
  return traffic;
}

function sizeOf(item) {
  return Object.entries(item).reduce((sum, [name, value]) => sum + name.length + sizeOfValue(value), 0);
}

function sizeOfValue({ S, B, N }) {
  if (N === undefined) return Buffer.byteLength(S ?? B);
  const significantDigits = N.replace(/\D/g, "").replace(/^0+|0+$/g, "");
  return Math.ceil(significantDigits.length / 2) + 1;
}
