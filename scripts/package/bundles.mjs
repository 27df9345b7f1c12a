// Bundles a user's program as for Lambda. Bundlers take the ES module build, which Node by itself never loads.
import assert from "node:assert/strict";
import { buildSync } from "esbuild";

const MAX_RUN_TOOLS_BYTES = 32 * 1024;
const MAX_HANDLER_BYTES = 800 * 1024;

const RUN_TOOLS = 'export { runTools } from "converse-tools";';
const HANDLER = `
import { createToolbox, runConversation } from "converse-tools";
const toolbox = createToolbox([{ name: "t", inputSchema: { type: "object" }, run: () => 1 }]);
export const handler = ({ modelId, prompt }) => runConversation({ modelId, toolbox, prompt });`;
const HANDLER_WITH_CLIENT = `${HANDLER}
export { createClient } from "converse-tools";`;

const MINIFIED = {
  bundle: true,
  minify: true,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
};
/** CommonJS dependencies still require Node's own modules. */
const REQUIRE = 'import { createRequire as make } from "node:module"; const require = make(import.meta.url);';

export function writeBundle(entryPoint, outfile, options = {}) {
  buildSync({ ...MINIFIED, banner: { js: REQUIRE }, entryPoints: [entryPoint], outfile, ...options });
}

export function checkSizes(project) {
  const alone = measure(project, RUN_TOOLS);
  const handler = measure(project, HANDLER);
  const withClient = measure(project, HANDLER_WITH_CLIENT);
  console.log(
    `Minified: runTools alone ${alone.bytes} bytes, a handler with the SDK ${handler.bytes} bytes, ` +
      `and with createClient ${withClient.bytes} bytes.`,
  );

  const dependencies = alone.files.filter((file) => /node_modules\/(?!converse-tools\/)/.test(file));
  assert.deepEqual(dependencies, [], "runTools alone takes in other packages");
  assert.ok(alone.bytes < MAX_RUN_TOOLS_BYTES, "runTools alone is over its limit");
  assert.ok(handler.bytes < MAX_HANDLER_BYTES, "the handler is over its limit");
  assert.ok(withClient.bytes < MAX_HANDLER_BYTES, "the handler with createClient is over its limit");

  assert.deepEqual(providersIn(handler), [], "a handler without createClient takes in credential providers");
  // `fromTemporaryCredentials` imports the default chain, which every client has anyway.
  assert.deepEqual(providersIn(withClient), ["fromNodeProviderChain", "fromTemporaryCredentials"]);
}

function providersIn({ files }) {
  const names = files.flatMap(
    (file) => /@aws-sdk\/credential-providers\/.*\/(from\w+)/.exec(file)?.[1] ?? [],
  );
  return [...new Set(names)].sort();
}

function measure(resolveDir, contents) {
  const { metafile } = buildSync({
    ...MINIFIED,
    stdin: { contents, resolveDir },
    write: false,
    metafile: true,
  });
  const [{ bytes, inputs }] = Object.values(metafile.outputs);
  return { bytes, files: Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0) };
}
