// Run under a small heap. Prints the status, the length and the time of each shape's result.
import { runTools, toolContent } from "converse-tools";

function linkedOrders() {
  const products = Array.from({ length: 6 }, (_, id) => ({ id, orders: [] }));
  const orders = Array.from({ length: 40 }, (_, id) => ({ id, products: [...products] }));
  for (const product of products) product.orders = [...orders];
  return orders;
}

function nested(depth) {
  let value = [];
  for (let level = 0; level < depth; level++) value = [value];
  return value;
}

const endless = () => ({
  get left() {
    return endless();
  },
  get right() {
    return endless();
  },
});

const million = () => Array.from({ length: 1e6 }, (_, n) => n);

const SHAPES = {
  linkedOrders,
  buffer: () => ({ file: Buffer.alloc(50e6) }),
  string: () => "\n".repeat(50e6),
  floats: () => new Float32Array(12e6),
  array: million,
  map: () => new Map(million().map((n) => [n, n])),
  object: () => Object.fromEntries(million().map((n) => [`k${n}`, n])),
  sparse: () => Array(2 ** 32 - 1),
  nested: () => nested(100_000),
  endless,
  blocks: () => toolContent(Array(1000).fill({ json: { orders: linkedOrders() } })),
};

async function main() {
  for (const [name, make] of Object.entries(SHAPES)) {
    const output = make();
    const started = performance.now();
    const [{ toolResult }] = await runTools([{ toolUse: { toolUseId: "a", name, input: {} } }], () => output);
    const ms = Math.round(performance.now() - started);
    console.log(
      JSON.stringify({ name, status: toolResult.status, length: toolResult.content[0].text.length, ms }),
    );
  }
}

void main();
