// Makes users' projects in a scratch folder, and runs programs in them.
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const SDK = "@aws-sdk/client-bedrock-runtime";
export const PROVIDERS = "@aws-sdk/credential-providers";

const env = {
  ...process.env,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
};

export function run(cwd, command, ...args) {
  execFileSync(command, args, { cwd, env, stdio: ["ignore", "inherit", "inherit"] });
}

export function node(project, ...args) {
  run(project, process.execPath, ...args);
}

export function install(project, ...args) {
  run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error", ...args);
}

export function createProject(folder, manifest = {}) {
  cpSync("scripts/consumer", folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, ...manifest }));
  return folder;
}

/** A project that gets the SDK of this repository's lockfile, whatever has been released since. */
export function createLockedProject(folder) {
  const locked = Object.entries(sdkPackages("."));
  const hoisted = locked.filter(([path]) => !path.includes("/node_modules/"));
  const overrides = hoisted.map(([path, version]) => [path.replace("node_modules/", ""), version]);
  return createProject(folder, { overrides: Object.fromEntries(overrides) });
}

/** The SDK with the dependencies that it had on that day, as an old lockfile holds them. */
export function installSdkOfItsDay(project, { version, before }, packages = [SDK]) {
  install(project, "--save-exact", "--before", before, ...packages.map((name) => `${name}@${version}`));
}

/** From the registry, since npm's cache may not know the newest release. */
export function installNewest(project, ...args) {
  install(project, "--prefer-offline=false", ...args);
}

/** The version of each package of the AWS SDK in a project, by its path. */
export function sdkPackages(project) {
  const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
  const ofSdk = Object.entries(packages).filter(([path]) => /@(aws|aws-sdk|smithy)\/[^/]+$/.test(path));
  return Object.fromEntries(ofSdk.map(([path, { version }]) => [path, version]));
}

export function typeCheck(project) {
  const tsc = [resolve("node_modules/typescript/bin/tsc"), "--noEmit", "--strict"];
  const nodeTypes = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
  node(project, ...tsc, ...nodeTypes, "--module", "nodenext", "types.mts", "sdk-types.mts");

  copyFileSync(join(project, "types.mts"), join(project, "bundled.ts"));
  const asBundler = ["--module", "esnext", "--moduleResolution", "bundler", "--skipLibCheck"];
  node(project, ...tsc, ...nodeTypes, ...asBundler, "bundled.ts");
}
