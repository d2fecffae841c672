import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** `npm run test:quick`: the SQL cases and the core, with clusters in the tests' own process, and few random views. */
const QUICK = {
  include: [
    "test/cases.test.ts",
    "test/shared/*.property.test.ts",
    "test/coordinator/{sql,planner,storage,execution,views,query}/*.test.ts",
    "test/node-server/*.test.ts",
  ],
  env: { SEEDS: "1-6" },
  // Loading and compiling the source anew for each file would take a third of the time.
  isolate: false,
};

export default defineConfig(({ mode }) => ({
  test: {
    include: ["test/**/*.test.ts"],
    // The extra worker has the time in which tests of real processes wait.
    maxWorkers: availableParallelism() + 1,
    testTimeout: 300_000,
    hookTimeout: 60_000,
    ...(mode === "quick" && QUICK),
  },
}));
