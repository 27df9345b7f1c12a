import { dollars } from "../format.js";

/** Reads only what can mean one thing: "2,5" and "1,000" are both refused. */
export function readAmount(typed: string, leftCents: number): { amountCents: number } | { problem: string } {
  if (leftCents === 0) return { problem: "Nothing is left to refund on this order." };
  const [, whole, fraction = ""] = /^\$?(\d+)(?:\.(\d\d?))?$/.exec(typed.trim()) ?? [];
  const amountCents = Number(whole) * 100 + Number(fraction.padEnd(2, "0"));
  if (!whole || amountCents === 0) return { problem: "Write the amount with a point, such as 2.50." };
  if (amountCents > leftCents) return { problem: `Only ${dollars(leftCents)} is left to refund.` };
  return { amountCents };
}
