import js from "@eslint/js";
import tseslint from "typescript-eslint";

// Imports point one way. Each folder of lib/ may import the folders named here, and its own files.
const MAY_IMPORT = {
  support: [],
  messages: ["support"],
  tools: ["messages", "support"],
  bedrock: ["messages", "support"],
  conversation: ["tools", "bedrock", "messages", "support"],
  integrations: ["conversation", "tools", "bedrock", "messages", "support"],
  // The endpoint's rules judge the repairs, so they may not share code with them.
  testing: ["bedrock/client.js", "support"],
};
const TYPES_ONLY_FROM_SDK = ["support", "messages", "tools"];

const importRules = Object.entries(MAY_IMPORT).map(([folder, allowed]) => ({
  files: [`lib/${folder}/**/*.ts`],
  rules: {
    "@typescript-eslint/no-restricted-imports": [
      "error",
      {
        patterns: [
          {
            regex: `^(converse-tools|(\\.\\./)+(?!${[folder, ...allowed].join("|")})\\w+/)`,
            message: `lib/${folder} may import only: ${allowed.join(", ") || "its own files"}.`,
          },
          ...(TYPES_ONLY_FROM_SDK.includes(folder)
            ? [
                {
                  regex: "^@(aws-sdk|smithy)/",
                  allowTypeImports: true,
                  message: "Take only types from the SDK here.",
                },
              ]
            : []),
        ],
      },
    ],
  },
}));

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
  { files: ["lib/**/*.ts"], rules: { "no-console": "error" } },
  importRules,
);
