// What the user asks. A question's first words tell the scripted model what to do.
import { randomUUID } from "node:crypto";
import { filler } from "../long-runs/trace.mjs";
import { newImage } from "./image.mjs";
import { IMAGES, NO_TOOL_EVERY, SIZES } from "./settings.mjs";

const question = (start) => ({ promptId: randomUUID(), text: filler(start, SIZES.question) });

/** It takes one tool step for each order. */
export const askToLookUp = (orders) => ({ ...question(`Look up ${orders} orders.`), orders });

/** It takes one step, with a call that needs approval for each order. */
export const askToRefund = (orders) => question(`Refund ${orders} orders.`);

export function questionAt(turn, imageEvery = IMAGES.every) {
  const orders = turn % NO_TOOL_EVERY === 1 ? 0 : 1;
  return { ...askToLookUp(orders), image: turn % imageEvery === 0 ? newImage() : undefined };
}

export function readQuestion(text) {
  const [, verb, count] = /^(Look up|Refund) (\d+) orders\./.exec(text);
  return { lookUps: verb === "Look up" ? Number(count) : 0, refunds: verb === "Refund" ? Number(count) : 0 };
}
