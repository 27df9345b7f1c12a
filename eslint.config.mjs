import js from "@eslint/js";
import tseslint from "typescript-eslint";
import architecture from "./scripts/lint/architecture.mjs";

const NODE_GLOBALS =
  "process console Buffer URL AbortController AbortSignal performance fetch setTimeout clearTimeout setImmediate";

export default tseslint.config(
  {
    ignores: ["**/dist/", "**/node_modules/", "**/.aws-sam/", "coverage/", "doc-examples/", "bench/.work/"],
  },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: {
      globals: Object.fromEntries(NODE_GLOBALS.split(" ").map((name) => [name, "readonly"])),
    },
  },
  {
    files: ["{lib,samples,scripts}/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    // An async function with no await is how a throw becomes a rejection.
    rules: { "@typescript-eslint/require-await": "off" },
  },
  {
    // Their types come from the sample's own packages, which may not be installed. `test:browser` checks them.
    files: ["samples/web-chat/{page,browser-test}/**/*.{ts,tsx}"],
    extends: [tseslint.configs.disableTypeChecked],
  },
  {
    files: ["lib/**/*.ts"],
    plugins: { architecture },
    rules: {
      "no-console": "error",
      "architecture/folder-order": "error",
      "architecture/no-circle": "error",
      "architecture/public-names-only": "error",
      "architecture/sdk-types-only": "error",
    },
  },
  {
    files: ["lib/**/*.ts"],
    ignores: ["lib/testing/**"],
    rules: {
      "@typescript-eslint/no-restricted-imports": [
        "error",
        {
          name: "node:http",
          allowTypeImports: true,
          message: "It slows a cold start: see connection-pool.ts.",
        },
      ],
    },
  },
);
