import { setFlagsFromString } from "node:v8";
import { runTools } from "converse-tools";

// V8 does this by itself in a process that has compiled many patterns, which no test can count on.
setFlagsFromString("--no-regexp-optimization");

async function main() {
  for (const start of process.argv.slice(2)) {
    const [{ toolResult }] = await runTools(
      [{ toolUse: { toolUseId: "a", name: "fail", input: {} } }],
      () => {
        throw new Error(start + "Q".repeat(1e7));
      },
    );
    console.log(toolResult.content[0].text);
  }
}

void main();
