import type { Config } from "jest";

const config: Config = {
  roots: ["<rootDir>/__tests__", "<rootDir>/lib"],
  testMatch: ["**/*.test.ts"],
  setupFiles: ["<rootDir>/__tests__/support/environment.ts"],
  transform: { "\\.ts$": "ts-jest" },
  moduleNameMapper: {
    "^converse-tools$": "<rootDir>/lib/index.ts",
    "^converse-tools/testing$": "<rootDir>/lib/testing/index.ts",
    "^converse-tools/(.*)$": "<rootDir>/lib/integrations/$1.ts",
    "^(\\.\\.?/.*)\\.js$": ["$1.ts", "$1.js"],
  },
  // Jest would leave one of two cores unused, though most tests only wait for loopback.
  maxWorkers: "100%",
  testTimeout: 60_000,
};

module.exports = config;
