import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { Table } from "../../src/cli/table.ts";
import { toYaml } from "../../src/runtime/yaml.ts";
import { fakeServer, listOf, storedMachine } from "../client/fake-server.js";
import { against, drover, startDrover } from "./drover.js";

const HOSTILE = "a\u001b[2J\u001b]0;title\u0007b\r\n\u009b1mc\u202e\u007f";

test("a table drops empty columns and repeats its headings only when one appears", () => {
  const table = new Table();
  expect(table.format([{ Name: "a", Pool: undefined, CPU: 0 }])).toBe("NAME   CPU\na      0");
  expect(table.format([{ Name: "b", Pool: undefined, CPU: 1 }])).toBe("b      1");
  expect(table.format([{ Name: "c", Pool: "p", CPU: undefined }])).toBe("NAME   POOL   CPU\nc      p      -");
});

test("control characters from the server reach no table, description or error", async () => {
  const machine = storedMachine("a", { pool: HOSTILE });
  const fake = await fakeServer((url, response, { method }) => {
    if (method === "GET") return listOf(url.pathname.endsWith("events") ? [] : [machine]);
    response.statusCode = 409;
    return { kind: "Status", reason: "Conflict", message: HOSTILE };
  });
  const table = await drover(["get", "vms"], against(fake));
  expect(table.stdout).toMatch(/\na +Running +ab c +small/);
  const described = await drover(["describe", "vms"], against(fake));
  expect(described.stdout).toMatch(/^[\n -~]+$/);
  expect(await drover(["delete", "vm", "a"], against(fake))).toEqual({ code: 1, stdout: "", stderr: "error: ab c\n" });
});

test.each([
  ["json", JSON.parse],
  ["yaml", parse],
])("%s keeps control characters, escaped", async (format, read) => {
  const fake = await fakeServer(() => storedMachine("a", { pool: HOSTILE }));
  const { stdout } = await drover(["get", "vm", "a", "-o", format], against(fake));
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  expect(read(stdout).status.pool).toBe(HOSTILE);
});

test("YAML reads back as it was, even words that mean something else in 1.1", async () => {
  const words = ["On", "no", "y", "1:30", "0o7", "017", "1_0", "1e3", "~", "2020-01-01", "a\n b\n"];
  expect(parse(await toYaml(words), { version: "1.1" })).toEqual(words);
  const text = fc.oneof(fc.string(), fc.string({ unit: "grapheme" }), fc.constantFrom(...words));
  const property = fc.asyncProperty(fc.dictionary(text, text, { noNullPrototype: true }), async (labels) => {
    expect(parse(await toYaml({ labels, absent: undefined }))).toEqual({ labels });
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a long table arrives whole, and a reader that leaves early causes no error", async () => {
  const machines = Array.from({ length: 20_000 }, (_, index) => storedMachine(`m-${index}`));
  const fake = await fakeServer(() => listOf(machines));
  expect((await drover(["get", "vms", "--no-headers"], against(fake))).stdout.split("\n")).toHaveLength(20_001);
  const { child, ended } = startDrover(["get", "vms"], against(fake));
  child.stdout.once("data", () => child.stdout.destroy());
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});

test("a reader that leaves does not turn a failed wait into a success", async () => {
  const fake = await fakeServer((url, response, { method }) => {
    if (url.searchParams.has("watch")) return void response.flushHeaders();
    return method === "GET" ? listOf([storedMachine("a")]) : storedMachine("a");
  });
  const { child, ended } = startDrover(["delete", "vm", "a", "--wait", "--timeout", "200ms"], against(fake));
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("timed out") });
});

test.each([
  [["get", "machnes"], 'unknown kind "machnes"; did you mean machines?'],
  [["get"], "name a kind; the kinds are machines, "],
  [["get", "vm/a", "b"], '"b" is not KIND/NAME'],
  [["get", "vm", "a", "-A"], "a name needs one namespace"],
  [["delete", "vms"], "say which"],
  [["delete", "all", "--all", "-n", "test"], "name the kinds to delete"],
  [["delete", "vms", "a", "--all"], "but not both"],
  [["delete", "vms", "--all", "-n", ""], "--namespace is empty"],
  [["delete", "vms", "-l", ""], "--selector is empty"],
  [["wait", "vm", "a", "--timeout", "30"], "--timeout must be a duration"],
  [["wait", "vm", "a", "--for", "state=Runing"], "use one of Pending, Starting, Running"],
  [["wait", "pool", "a", "--for", "state=Running"], "a MachinePool has no state"],
  [["wait", "vm", "a", "--for", "up"], "--for must be ready"],
  [["logs", "pool/a"], "pool/a is not a machine"],
])("drover %j fails in one line, before it calls the server", async (args, message) => {
  const calls = [];
  const { code, stderr } = await drover(args, against(await fakeServer((url) => calls.push(url))));
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(message);
  expect([code, calls]).toEqual([1, []]);
});

test("a server that is not there gives one line", async () => {
  const fake = await fakeServer(() => {});
  fake.server.close();
  const { code, stderr } = await drover(["wait", "vm", "a"], against(fake));
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: cannot reach http:.*ECONNREFUSED.*\n$/)]);
});
