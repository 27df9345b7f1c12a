// Nothing that is imported here may need bench's dependencies, which are not installed yet.
import { writeFileSync } from "node:fs";
import { installDependencies, installLibrary } from "./harness/install.mjs";

if (Number.parseInt(process.versions.node) < 22) {
  console.error(
    `The benchmark needs Node 22 or later, as its peers do. This is Node ${process.versions.node}.`,
  );
  process.exit(1);
}

installDependencies();
const { readOptions } = await import("./harness/options.mjs");
const { startEndpoint } = await import("./harness/endpoint.mjs");
const { takeSamples } = await import("./harness/rounds.mjs");
const { profile } = await import("./harness/profile.mjs");
const { report } = await import("./harness/report.mjs");
const { limitsSummary } = await import("./harness/limits.mjs");

const options = readOptions(process.argv.slice(2));
if (options.measures.length === 0) process.exit();
if (options.pack) installLibrary();

const endpoint = await startEndpoint();
try {
  if (options.profile) {
    console.log(await profile(options, endpoint));
  } else {
    const results = await takeSamples(options, endpoint);
    console.log(report(options, results));
    const charted = options.chartFile && results.find(({ measure }) => measure.chart);
    if (charted) writeFileSync(options.chartFile, charted.measure.chart(charted.entries));
    console.error(limitsSummary(results));
    if (results.some(({ entries }) => entries.some((entry) => entry.failed))) process.exitCode = 1;
  }
} finally {
  endpoint.stop();
}
