import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { ConversationError } from "converse-tools";
import { use } from "./use.mjs";

const require = createRequire(import.meta.url);
for (const optionalPeer of Object.keys(require("converse-tools/package.json").peerDependenciesMeta)) {
  assert.throws(() => require.resolve(optionalPeer), { code: "MODULE_NOT_FOUND" });
}
assert.equal(require("converse-tools").ConversationError, ConversationError);
assert.equal(typeof require("converse-tools/postgres").postgresStore, "function");
await use(require("converse-tools"), require("converse-tools/testing"));
