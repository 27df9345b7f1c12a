import { join } from "node:path";
import { build } from "esbuild";
import { BENCH, WORK } from "./paths.mjs";

const FLAGS = {
  bundle: true,
  platform: "node",
  target: "node22",
  format: "esm",
  // The SDK tree-shakes only from its ES modules.
  mainFields: ["module", "main"],
  // The root tsconfig.json would map "converse-tools" to its sources, in place of the packed library.
  tsconfigRaw: {},
  // CommonJS dependencies still require Node's own modules.
  banner: { js: 'import{createRequire as __cr}from"node:module";const require=__cr(import.meta.url);' },
};

const handlers = new Map();

/** A Lambda handler that makes one Converse run. It is built once. */
export function bundleHandler(id, { minify = true } = {}) {
  const name = minify ? id : `${id}.readable`;
  const source = `
    import { converse } from "./contestants/${id}.mjs";
    import { activity } from "./workload/tools.mjs";
    export const handler = async ({ prompt }) => ({ answer: await converse(prompt), toolRuns: activity.runs });`;
  if (!handlers.has(name)) handlers.set(name, bundle(name, source, { minify }));
  return handlers.get(name);
}

export function bundleRunTools() {
  return bundle("run-tools", 'export { runTools } from "#converse-tools";', { minify: true, banner: {} });
}

/** Gives the file, its size, and the bytes that each source file added to it. */
async function bundle(name, contents, flags) {
  const file = join(WORK, "bundles", `${name}.mjs`);
  const stdin = { contents, resolveDir: BENCH };
  const { metafile } = await build({ ...FLAGS, ...flags, stdin, outfile: file, metafile: true });
  const [{ bytes, inputs }] = Object.values(metafile.outputs);
  const sources = Object.entries(inputs).map(([path, input]) => [path, input.bytesInOutput]);
  return { file, bytes, sources };
}
