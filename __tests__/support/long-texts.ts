// Prints what the model gets for errors and a document's name of ten million characters.
import { setFlagsFromString } from "node:v8";
import { runTools, toolContent } from "converse-tools";

// V8 does this by itself in a process that has compiled many patterns, which no test can count on.
setFlagsFromString("--no-regexp-optimization");

async function blockFor(run) {
  const [{ toolResult }] = await runTools([{ toolUse: { toolUseId: "a", name: "any", input: {} } }], run);
  return toolResult.content[0];
}

async function main() {
  for (const start of process.argv.slice(2)) {
    const { text } = await blockFor(() => Promise.reject(new Error(start + "Q".repeat(1e7))));
    console.log(text);
  }
  const document = { name: `Report${"_".repeat(1e7)}`, format: "txt", source: { bytes: Buffer.from("a") } };
  console.log((await blockFor(() => toolContent([{ document }]))).document.name);
}

void main();
