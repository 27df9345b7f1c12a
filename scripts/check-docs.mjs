// Compiles each `ts` block of the docs as a file of its own, runs those marked `ts run`, and follows local links.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const OUT = "doc-examples";
/** What an example may use without declaring it. */
const GIVEN = `
declare const modelId: string;
declare const client: import("@aws-sdk/client-bedrock-runtime").BedrockRuntimeClient;
declare const messages: import("@aws-sdk/client-bedrock-runtime").Message[];
declare const toolbox: import("converse-tools").Toolbox;
declare const orders: Record<"get" | "refund", (id: string, options?: object) => Promise<object>>;
`;

rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT);
writeFileSync(join(OUT, "given.d.ts"), GIVEN);
const compilerOptions = { module: "esnext", moduleDetection: "force" };
writeFileSync(
  join(OUT, "tsconfig.json"),
  JSON.stringify({ extends: "../tsconfig.json", compilerOptions, include: ["*.ts", "*.mts"] }),
);

function anchorsOf(file) {
  const headings = readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm);
  return Array.from(headings, ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

const runnable = [];
let examples = 0;
for (const page of ["README.md", "CHANGELOG.md", ...readdirSync("docs").map((name) => join("docs", name))]) {
  const text = readFileSync(page, "utf8");
  for (const [, runs, code] of text.matchAll(/^```ts( run)?\n(.*?)^```/gms)) {
    const file = join(OUT, `${basename(page, ".md")}-${++examples}.${runs ? "mts" : "ts"}`);
    writeFileSync(file, code);
    if (runs) runnable.push(file);
  }
  for (const [, target, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const file = target ? join(dirname(page), target) : page;
    assert.ok(existsSync(file), `${page} links to ${target}, which does not exist`);
    assert.ok(
      !anchor || anchorsOf(file).includes(anchor),
      `${page} links to #${anchor}, which ${file} lacks`,
    );
  }
}

const env = { ...process.env, AWS_EC2_METADATA_DISABLED: "true" };
execFileSync("npx", ["tsc", "-p", OUT], { stdio: "inherit" });
for (const file of runnable) execFileSync("npx", ["tsx", file], { stdio: "inherit", env });
rmSync(OUT, { recursive: true });
console.log(`${examples} examples compile, and ${runnable.length} of them ran.`);
