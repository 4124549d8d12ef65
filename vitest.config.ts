import { defineConfig } from "vitest/config";

export default defineConfig({
  ssr: { resolve: { conditions: ["manycore-source", "node"] } },
  test: {
    include: ["test/**/*.test.ts"],
    // A first run compiles every kernel that it touches.
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
