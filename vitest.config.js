import { defineConfig } from "vitest/config";

// "fast" takes seconds and needs only Node and git. "system" drives real programs, one file at a time.
export default defineConfig({
  test: {
    globalSetup: "test/support/build.js",
    projects: [
      { test: { name: "fast", include: ["test/**/*.test.js"], exclude: ["test/system/**"], testTimeout: 30_000 } },
      {
        test: {
          name: "system",
          include: ["test/system/**/*.test.js"],
          testTimeout: 240_000,
          hookTimeout: 240_000,
          fileParallelism: false,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
