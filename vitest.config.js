import { defineConfig } from "vitest/config";

const ALL = ["test/**/*.test.js"];
const SYSTEM = ["test/system/**/*.test.js"];
const DEMO = ["test/system/demo.test.js"];
const FAST = [
  "test/{alerts,control,drivers,fuzz,manifests,networks,resources,runtime,store}/*.test.js",
  "test/docs/{examples,links}.test.js",
  "test/drift/{objects,reality}.test.js",
  "test/hosts/{life-cycle,lost-store,server-pools}.test.js",
  "test/huawei/{client,clusters,contract,drift,fake,machines,sparse}.test.js",
  "test/provider/{kinds,plan}.test.js",
  "test/trash/restore.test.js",
  "test/*/reference.test.js",
];
const SLOW = { testTimeout: 240_000, hookTimeout: 240_000 };

// "fast" takes seconds and starts no server. "server" needs only Node and git. "system" drives QEMU, Terraform and
// other real programs, two files at a time. "demo" runs alone, since it builds dist/ anew.
export default defineConfig({
  test: {
    globalSetup: "test/support/build.js",
    maxWorkers: "100%",
    projects: [
      { test: { name: "fast", include: FAST, testTimeout: 30_000 } },
      {
        test: { name: "server", include: ALL, exclude: [...FAST, ...SYSTEM], testTimeout: 90_000, hookTimeout: 60_000 },
      },
      { test: { ...SLOW, name: "system", include: SYSTEM, exclude: DEMO, maxWorkers: 2, sequence: { groupOrder: 1 } } },
      { test: { ...SLOW, name: "demo", include: DEMO, sequence: { groupOrder: 2 } } },
    ],
  },
});
