import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BENCH, LIBRARY, ROOT } from "./paths.mjs";

export const SDK = "@aws-sdk/client-bedrock-runtime";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

export function installedVersion(name, project = BENCH) {
  const manifest = join(project, "node_modules", name, "package.json");
  return existsSync(manifest) ? readJson(manifest).version : undefined;
}

export function installDependencies() {
  const { packages } = readJson(BENCH, "package-lock.json");
  const isCurrent = (name) => installedVersion(name) === packages[`node_modules/${name}`].version;
  if (!Object.keys(packages[""].dependencies).every(isCurrent)) npm(BENCH, "ci");
}

/** Installs the library as a user gets it, on the version of the SDK that the other contestants use. */
export function installLibrary() {
  rmSync(LIBRARY, { recursive: true, force: true });
  mkdirSync(LIBRARY, { recursive: true });
  npm(ROOT, "pack", "--pack-destination", LIBRARY);
  const [tarball] = readdirSync(LIBRARY);
  const dependencies = { "converse-tools": `file:${tarball}`, [SDK]: installedVersion(SDK) };
  writeFileSync(join(LIBRARY, "package.json"), JSON.stringify({ private: true, dependencies }));
  writeFileSync(join(LIBRARY, "index.mjs"), 'export * from "converse-tools";\n');
  for (const entry of ["ai-sdk", "dynamodb", "postgres", "search", "testing"])
    writeFileSync(join(LIBRARY, `${entry}.mjs`), `export * from "converse-tools/${entry}";\n`);
  npm(LIBRARY, "install", "--prefer-offline", "--no-package-lock");
}

function npm(cwd, ...args) {
  console.error(`npm ${args[0]}`);
  // Standard output is kept for the report.
  const stdio = ["ignore", process.stderr, process.stderr];
  const { status, error } = spawnSync("npm", [...args, "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd,
    stdio,
  });
  if (status === 0) return;
  console.error(error?.message ?? `npm ${args[0]} failed in ${cwd}.`);
  process.exit(1);
}
