// Compiles each `ts` or `tsx` block of the docs as a file of its own, and follows local links. A block marked `ts run`, `ts jest`
// or `ts vitest` is also run, and one marked `ts NAME.ts` can be imported by the others.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";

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
const compilerOptions = { module: "esnext", moduleDetection: "force", jsx: "react-jsx" };
writeFileSync(
  join(OUT, "tsconfig.json"),
  JSON.stringify({ extends: "../tsconfig.json", compilerOptions, include: ["*.ts", "*.mts", "*.tsx"] }),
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

const EXTENSIONS = { "": "ts", x: "tsx", run: "mts", jest: "jest.ts", vitest: "test.ts" };
const runnable = { run: [], jest: [], vitest: [] };
let examples = 0;
const docs = readdirSync("docs", { recursive: true }).map((name) => join("docs", name));
const samples = readdirSync("samples").map((name) => join("samples", name, "README.md"));
const pages = ["README.md", "CHANGELOG.md", "bench/README.md", "samples/README.md", ...samples, ...docs];
for (const page of pages.filter((path) => path.endsWith(".md") && existsSync(path))) {
  const text = readFileSync(page, "utf8");
  for (const [, mark, code] of text.matchAll(/^```ts ?(\S*)\n(.*?)^```/gms)) {
    examples++;
    const isNamed = mark.endsWith(".ts");
    assert.ok(isNamed || mark in EXTENSIONS, `${page} has an example with the unknown mark ${mark}`);
    const name = page.slice(0, -".md".length).replace(/\W/g, "-");
    const file = join(OUT, isNamed ? mark : `${name}-${examples}.${EXTENSIONS[mark]}`);
    writeFileSync(file, code, { flag: "wx" });
    runnable[mark]?.push(file);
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

// A mock that fails to take hold must find neither real credentials nor Bedrock.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("AWS_"))),
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_REGION: "us-east-1",
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  // The SDK fails on this before it opens a socket.
  AWS_ENDPOINT_URL: "no endpoint",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};
const npx = (...args) => execFileSync("npx", args, { stdio: "inherit", env });

/** Jest and Vitest mock a dependency in other ways than a project's own files, so the library must be one. */
function makeProject() {
  buildSync({
    entryPoints: ["lib/index.ts"],
    outfile: join(OUT, "node_modules/converse-tools/index.js"),
    bundle: true,
    packages: "external",
    platform: "node",
  });
  const tsconfig = { module: "commonjs", target: "es2023", isolatedModules: true };
  const jest = {
    testMatch: ["**/*.jest.ts"],
    transform: { "\\.ts$": ["ts-jest", { tsconfig }] },
    moduleNameMapper: { "^(\\./.*)\\.js$": ["$1.ts", "$1.js"] },
    testTimeout: 60_000,
  };
  writeFileSync(join(OUT, "package.json"), JSON.stringify({ name: "examples", jest }));
}

npx("tsc", "-p", OUT);
// tsx would load a CommonJS example twice if both an ES module and another example imported it.
writeFileSync(join(OUT, "package.json"), JSON.stringify({ type: "module" }));
for (const file of runnable.run) npx("tsx", file);
makeProject();
npx("jest", "--config", join(OUT, "package.json"), "--runInBand");
npx("vitest", "run", "--root", OUT, "--testTimeout", "60000");
rmSync(OUT, { recursive: true });
console.log(`${examples} examples compile, and ${Object.values(runnable).flat().length} of them ran.`);
