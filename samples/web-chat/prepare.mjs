// Installs this sample's own packages if they are missing or older than its lockfile, and builds the pages.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const cwd = new URL(".", import.meta.url);
const changedAt = (path) => statSync(new URL(path, cwd), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => execSync(command, { cwd, stdio: "inherit" });

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  console.log("Installing the web chat's packages.");
  run("npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error");
}
run("npm run --silent build");
