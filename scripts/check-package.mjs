// Uses the library from outside the checkout: from its tarball beside several versions of the AWS SDK, and from
// the last commit by a git URL. With `--newest` it tries the SDK's newest release instead, which may need Node 22.
// Without it, no release of the SDK that is newer than the lockfile is installed.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { checkSizes, writeBundle } from "./package/bundles.mjs";
import {
  createLockedProject,
  createProject,
  install,
  installNewest,
  installSdkOfItsDay,
  node,
  PROVIDERS,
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

const { values: flags } = parseArgs({ options: { newest: { type: "boolean" } } });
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
  const versions = sdkPackages(project);
  console.log(
    `With SDK ${versions[`node_modules/${SDK}`]} and providers ${versions[`node_modules/${PROVIDERS}`]} ` +
      `on Node ${process.versions.node}, it compiles, and works by import, by require and in a bundle.`,
  );
}

function checkLockedSdk(tarball) {
  const project = createLockedProject(join(scratch, "locked"));
  install(project, tarball);
  checkUse(project);
  checkSizes(project);
  return project;
}

function checkNewestSdk(tarball) {
  const project = createProject(join(scratch, "newest"));
  installNewest(project, tarball, `${SDK}@latest`, `${PROVIDERS}@latest`);
  checkUse(project);
  checkSizes(project);
}

function checkOldestSdk(tarball) {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  assert.equal(peerDependencies[SDK], `^${OLDEST.version}`);
  assert.equal(dependencies[PROVIDERS], `^${OLDEST.version}`);

  const project = createProject(join(scratch, "oldest"));
  installSdkOfItsDay(project, OLDEST, [SDK, PROVIDERS]);
  const locked = sdkPackages(project);
  install(project, tarball);
  assert.deepEqual(sdkPackages(project), locked, "installing the library changed the project's SDK");
  checkUse(project);
}

/** What a project gets if it has an old client and leaves the providers' version to npm. */
function checkOldestSdkWithNewestProviders(tarball) {
  const project = createProject(join(scratch, "mixed"));
  installSdkOfItsDay(project, OLDEST);
  installNewest(project, tarball);
  checkUse(project);
}

/** The program is built in `current`, a project that has the library, and meets the old SDK only when it runs. */
function checkRefusal(current, sdk) {
  const old = createProject(join(scratch, sdk.version));
  // It stands for a runtime that has the whole SDK.
  installSdkOfItsDay(old, sdk, [SDK, PROVIDERS]);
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
  const project = createLockedProject(join(scratch, "git"));
  install(project, `git+${pathToFileURL(resolve("."))}`);
  node(project, "import.mjs");
  node(project, "require.mjs");
  console.log("From a git URL, it works by import and by require.");
}

try {
  const tarball = pack();
  if (flags.newest) {
    checkNewestSdk(tarball);
    checkOldestSdkWithNewestProviders(tarball);
  } else {
    const locked = checkLockedSdk(tarball);
    checkOldestSdk(tarball);
    for (const sdk of TOO_OLD) checkRefusal(locked, sdk);
    checkGitUrl();
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
