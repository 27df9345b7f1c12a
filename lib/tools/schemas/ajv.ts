// A file of its own, so that Ajv loads only when a schema is compiled. It imports nothing of ours, since a bundler
// wraps every module behind a dynamic import, also in programs that never reach it.
export { Ajv2020 } from "ajv/dist/2020.js";
// The module that Ajv's own generated code names. The package's root would bundle a second dialect of Ajv.
export { fullFormats } from "ajv-formats/dist/formats.js";
