import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { argumentsOf, guestsOf } from "../../scripts/demo-processes.js";
import { start } from "../cli/drover.js";
import { scratch } from "../support/server.js";

function startDemo(folder, args = []) {
  const demo = start("scripts/demo", args, { env: { DROVER_DEMO_DIR: folder, XDG_STATE_HOME: folder } });
  demo.child.stdin.end();
  return demo;
}

async function isUp(demo) {
  const hasSettled = () => demo.stdout.includes("Ctrl-C here") || demo.child.exitCode !== null;
  await expect.poll(hasSettled, { timeout: 200_000 }).toBe(true);
  expect(demo.stdout, demo.stderr).toContain("Ctrl-C here");
}

/** Runs what the demo suggests, as a user would in another terminal. */
function follow(demo, ...patterns) {
  const lines = [/source /, ...patterns].map((pattern) =>
    demo.stdout.split("\n").findLast((line) => pattern.test(line)),
  );
  return (last) => execFileSync("bash", ["-ec", [...lines, last].join("\n")], { encoding: "utf8", stdio: "pipe" });
}

test("the demo boots guests that ping each other, and Ctrl-C leaves none behind", async () => {
  const folder = scratch();
  const demo = startDemo(folder);
  await isUp(demo);
  expect(demo.stdout).toMatch(
    /alpha reached beta: 64 bytes from 10.1.0.12.*beta reached alpha: 64 bytes from 10.1.0.11/s,
  );
  const guests = guestsOf(path.join(folder, "data"));
  expect(guests).toHaveLength(2);
  demo.child.kill("SIGINT");
  expect((await demo.ended).code).toBe(0);
  expect(guests.flatMap(argumentsOf).join("")).toBe("");
});

test("the demo runs again after it was killed, but not twice at once, and its suggestions work", async () => {
  const folder = path.join(scratch(), "it's here");
  const killed = startDemo(folder, ["--simulated"]);
  await isUp(killed);
  expect(await startDemo(folder, ["--simulated"]).ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already runs"),
  });
  killed.child.kill("SIGKILL");
  await killed.ended;
  const demo = startDemo(folder, ["--simulated"]);
  await isUp(demo);
  const output = follow(demo, /git mv/, /git rm/)("drover wait vm gamma && drover wait vm beta --for delete");
  expect(output).toContain("Machine beta is gone");
});

test("where no guest can be built, the demo says so and simulates", async () => {
  const folder = scratch();
  // A folder in the kernel's place makes the guest's builder fail.
  fs.mkdirSync(path.join(folder, "images/vmlinuz"), { recursive: true });
  const demo = startDemo(folder);
  await isUp(demo);
  expect(demo.stdout).toContain("so the demo uses a simulated pool");
  expect(demo.stdout).toContain("local (simulated)");
});
