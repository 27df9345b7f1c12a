/** @jest-config-loader-options {"transpileOnly": true} */
import { availableParallelism } from "node:os";
import type { Config } from "jest";

const config: Config = {
  roots: ["<rootDir>/__tests__", "<rootDir>/lib"],
  testMatch: ["**/*.test.ts"],
  testEnvironment: "<rootDir>/__tests__/support/sandbox.mjs",
  setupFiles: ["<rootDir>/__tests__/support/environment.ts"],
  transform: { "\\.ts$": "ts-jest" },
  moduleNameMapper: {
    "^converse-tools$": "<rootDir>/lib/index.ts",
    "^converse-tools/testing$": "<rootDir>/lib/testing/index.ts",
    "^converse-tools/(.*)$": "<rootDir>/lib/integrations/$1.ts",
    "^(\\.\\.?/.*)\\.js$": ["$1.ts", "$1.js"],
  },
  // More than the cores, since a fair part of the tests wait for timers.
  maxWorkers: availableParallelism() + 2,
  testTimeout: 60_000,
};

module.exports = config;
