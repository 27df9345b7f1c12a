// The lint rules of scripts/lint/architecture.mjs, on small libraries made for the purpose.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Worker } from "node:worker_threads";
import { afterTest, ROOT } from "./support/helpers.js";

// ESLint takes a second to load, so the tests share it. The rules need import(), which jest's sandbox lacks.
const LINTER = `
  const { parentPort, workerData } = require("node:worker_threads");
  const { ESLint } = require(workerData.eslint);
  parentPort.on("message", async (cwd) => parentPort.postMessage(await new ESLint({ cwd }).lintFiles("lib")));`;
const linter = new Worker(LINTER, { eval: true, workerData: { eslint: require.resolve("eslint") } });
afterAll(() => linter.terminate());

const CONFIG = `
import architecture from ${JSON.stringify(join(ROOT, "scripts/lint/architecture.mjs"))};
import parser from ${JSON.stringify(require.resolve("@typescript-eslint/parser"))};
const rules = Object.fromEntries(Object.keys(architecture.rules).map((name) => ["lib/" + name, "error"]));
export default [{ files: ["**/*.ts"], languageOptions: { parser }, plugins: { lib: architecture }, rules }];`;

/** The files of `lib` that break a rule, each with the rule's name. */
async function faultsIn(lib) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "architecture-")));
  afterTest(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, "eslint.config.mjs"), CONFIG);
  for (const [file, text] of Object.entries(lib)) {
    mkdirSync(dirname(join(cwd, "lib", file)), { recursive: true });
    writeFileSync(join(cwd, "lib", file), text);
  }
  linter.postMessage(cwd);
  const [report] = await once(linter, "message");
  return report.flatMap(({ filePath, messages }) =>
    messages.map(({ ruleId }) => `${filePath.slice(`${cwd}/lib/`.length)} ${ruleId.slice("lib/".length)}`),
  );
}

test("imports point one way, at any depth and in any form", async () => {
  const faults = await faultsIn({
    "tools/deep/down.ts": 'import "../../support/a.js"; import "../other/b.js";',
    "tools/deep/up.ts": 'export type A = import("../../run/a.js").A;',
    "journal/across.ts": 'await import("../tools/a.js");',
    "run/index-user.ts": 'export * from "../index.js";',
  });
  expect(faults).toEqual([
    "journal/across.ts folder-order",
    "run/index-user.ts folder-order",
    "tools/deep/up.ts folder-order",
  ]);
});

test("a circle is a fault, even of types alone", async () => {
  const faults = await faultsIn({
    "tools/a.ts": 'import type { B } from "./b.js";',
    "tools/b.ts": 'export type { A } from "./a.js";',
    "tools/c.ts": 'import "./a.js";',
  });
  expect(faults).toEqual(["tools/a.ts no-circle", "tools/b.ts no-circle"]);
});

test("integrations take only public names from the core", async () => {
  const faults = await faultsIn({
    "index.ts": 'export { open } from "./tools/a.js";',
    "integrations/namesake.ts": 'import { open } from "../tools/b.js";',
    "integrations/whole.ts": 'import * as all from "../tools/a.js";',
    "integrations/private.ts": 'import { hidden as open } from "../tools/a.js";',
    "integrations/public.ts": 'import { open } from "../tools/a.js";',
  });
  expect(faults).toEqual([
    "integrations/namesake.ts public-names-only",
    "integrations/private.ts public-names-only",
    "integrations/whole.ts public-names-only",
  ]);
});

test("the testing folder takes the store's types, and none of its code", async () => {
  const faults = await faultsIn({
    "testing/type.ts": 'import type { StoreEntry } from "../journal/store.js";',
    "testing/value.ts": 'import { memoryStore } from "../journal/store.js";',
  });
  expect(faults).toEqual(["testing/value.ts folder-order"]);
});

test("the lower folders take only types from the SDK", async () => {
  const faults = await faultsIn({
    "journal/type.ts": 'import type { Message } from "@aws-sdk/client-bedrock-runtime";',
    "journal/value.ts": 'import { ConverseCommand } from "@aws-sdk/client-bedrock-runtime";',
  });
  expect(faults).toEqual(["journal/value.ts sdk-types-only"]);
});
