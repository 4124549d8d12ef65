import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  ssr: { resolve: { conditions: ["manycore-source", "node"] } },
  test: {
    include: ["test/**/*.test.ts"],
    // Left to itself, vitest would use only one of two cores.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    // A first run compiles every kernel that it touches.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
