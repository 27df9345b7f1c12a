// Uses the library from outside the checkout: from its tarball beside several versions of the AWS SDK, and from
// the last commit by a git URL.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { checkSizes, writeBundle } from "./package/bundles.mjs";
import {
  createProject,
  install,
  installSdkOfItsDay,
  node,
  run,
  SDK,
  sdkPackages,
  typeCheck,
} from "./package/projects.mjs";

const OLDEST = { version: "3.983.0", before: "2026-02-05" };
const TOO_OLD = [
  // It would drop `outputConfig` in silence.
  { version: "3.982.0", before: "2026-02-04" },
  // Its client cannot run a newer command at all.
  { version: "3.848.0", before: "2025-07-18", failsBehindWrapper: true },
];

const scratch = mkdtempSync(join(tmpdir(), "converse-tools-"));

function pack() {
  run(".", "npm", "pack", "--loglevel=error", "--pack-destination", scratch);
  const tarball = join(scratch, readdirSync(scratch)[0]);
  run(".", "npx", "publint", "--strict", tarball);
  run(".", "npx", "attw", "--format", "ascii", tarball);
  return tarball;
}

function checkUse(project) {
  typeCheck(project);
  node(project, "import.mjs");
  node(project, "require.mjs");
  writeBundle(join(project, "import.mjs"), join(project, "bundled.mjs"));
  node(project, "bundled.mjs");
  const version = sdkPackages(project)[`node_modules/${SDK}`];
  console.log(`With SDK ${version}, it compiles, and works by import, by require and in a bundle.`);
}

function checkNewestSdk(tarball) {
  const project = createProject(join(scratch, "newest"));
  install(project, tarball, `${SDK}@latest`);
  checkUse(project);
  checkSizes(project);
  return project;
}

function checkOldestSdk(tarball) {
  const { peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  assert.equal(peerDependencies[SDK], `^${OLDEST.version}`);

  const project = createProject(join(scratch, "oldest"));
  installSdkOfItsDay(project, OLDEST);
  const locked = sdkPackages(project);
  install(project, tarball);
  assert.deepEqual(sdkPackages(project), locked, "installing the library changed the project's SDK");
  checkUse(project);
}

/** The program is built in `current`, a project that has the library, and meets the old SDK only when it runs. */
function checkRefusal(current, sdk) {
  const old = createProject(join(scratch, sdk.version));
  installSdkOfItsDay(old, sdk);
  const program = join(current, "outdated.mjs");

  writeBundle(program, join(old, "on-lambda.mjs"), { external: ["@aws-sdk/*"], alias: { "other-sdk": SDK } });
  node(old, "on-lambda.mjs", OLDEST.version, "own");

  writeBundle(program, join(old, "two-copies.mjs"), {
    alias: { "other-sdk": join(old, "node_modules", SDK) },
  });
  node(old, "two-copies.mjs", OLDEST.version, "other");
  if (sdk.failsBehindWrapper) node(old, "two-copies.mjs", OLDEST.version, "wrapped");
  console.log(`SDK ${sdk.version} is refused, as the runtime's SDK and as a client.`);
}

function checkGitUrl() {
  const project = createProject(join(scratch, "git"));
  install(project, `git+${pathToFileURL(resolve("."))}`);
  node(project, "import.mjs");
  node(project, "require.mjs");
  console.log("From a git URL, it works by import and by require.");
}

try {
  const tarball = pack();
  const newest = checkNewestSdk(tarball);
  checkOldestSdk(tarball);
  for (const sdk of TOO_OLD) checkRefusal(newest, sdk);
  checkGitUrl();
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
