import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { SqliteFile } from "../../src/store/sqlite-file.ts";
import { drover, scratch, startServer, until } from "../support/server.js";
import { applyAndWait, fleet, guestsIn, secretOn, statesOn } from "./fleet.js";

/** Data folders of a server that was killed, so that its writes are in the log, and of one that was stopped. */
const folders = {};
let backup;

function copyOf(folder) {
  const copy = scratch();
  cpSync(folder, copy, { recursive: true });
  return path.join(copy, "store.db");
}

function load(file) {
  const store = new SqliteFile(file);
  try {
    return store.load();
  } finally {
    store.close();
  }
}

function flip(file, where) {
  const bytes = readFileSync(file);
  bytes[where(bytes)] ^= 1;
  writeFileSync(file, bytes);
}

/** Everywhere, since free space may have earlier copies of the row. */
function changeMemory(file) {
  writeFileSync(file, readFileSync(file, "latin1").replaceAll('"memory":"4Gi"', '"memory":"5Gi"'), "latin1");
}

beforeAll(async () => {
  const server = await startServer();
  await applyAndWait(server, fleet);
  backup = path.join(scratch(), "backup");
  await server.drover(["backup", backup]);
  await server.kill();
  folders.killed = path.dirname(copyOf(server.data));
  load(path.join(server.data, "store.db"));
  folders.stopped = server.data;
});

test.each([
  ["cut in half", "stopped", (file) => truncateSync(file, readFileSync(file).length / 2), "malformed"],
  ["emptied", "stopped", (file) => truncateSync(file), "it is empty"],
  ["emptied beside its log", "killed", (file) => truncateSync(file), "it is empty"],
  ["with 5Gi for 4Gi in a row", "stopped", changeMemory, '"MachineClass/small" fails its checksum'],
  [
    "with a changed byte in its log",
    "killed",
    (file) => flip(`${file}-wal`, ({ length }) => length >> 1),
    "lost writes",
  ],
  ["with a changed last commit", "killed", (file) => flip(`${file}-wal`, ({ length }) => length - 9), "lost writes"],
  ["with a changed head of its log", "killed", (file) => flip(`${file}-wal`, () => 17), "is damaged"],
  ["with its log cut short", "killed", (file) => truncateSync(`${file}-wal`, 50_000), "lost writes"],
])("a store %s is refused, again and again, and no byte of it changes", (_, which, damage, cause) => {
  const file = copyOf(folders[which]);
  damage(file);
  const bytes = () =>
    [file, ...(which === "killed" ? [`${file}-wal`] : [])].map((each) => readFileSync(each, "base64"));
  const before = bytes();
  for (const _attempt of [1, 2]) expect(() => load(file)).toThrow(cause);
  expect(bytes()).toEqual(before);
});

test("a changed bit anywhere in the file is either refused or changes nothing that is loaded", () => {
  const original = readFileSync(path.join(folders.stopped, "store.db"));
  const file = copyOf(folders.stopped);
  const whole = load(file);
  let refusals = 0;
  for (let at = 0; at < original.length; at += 211) {
    writeFileSync(file, original);
    flip(file, () => at);
    let loaded;
    try {
      loaded = load(file);
    } catch {
      refusals++;
      continue;
    }
    expect(loaded).toEqual(whole);
  }
  expect(refusals).toBeGreaterThan(20);
});

test("the server names the way out of a damaged store, and that way keeps the guests and the damaged file", async () => {
  const data = folders.stopped;
  const guests = guestsIn(data);
  changeMemory(path.join(data, "store.db"));
  const damaged = readFileSync(path.join(data, "store.db"));
  const refusal = startServer({ data });
  await expect(refusal).rejects.toThrow(/exited with 1: .* drover backup restore FILE --replace/);
  const { stderr } = await drover(["backup", "restore", backup, "--replace", "--data", data]);
  expect(readFileSync(path.join(/moved to (.+)/.exec(stderr)[1], "store.db")).equals(damaged)).toBe(true);
  const server = await startServer({ data });
  await until(async () => (await statesOn(server))["web-1"] === "Running");
  expect([await secretOn(server), guestsIn(data)]).toEqual([expect.stringContaining("hunter2"), guests]);
});

test("a damaged log can be given up, which leaves an older store", () => {
  const file = copyOf(folders.killed);
  const { revision } = load(copyOf(folders.killed));
  flip(`${file}-wal`, ({ length }) => length - 9);
  expect(() => load(file)).toThrow(`delete ${file}-mark`);
  rmSync(`${file}-mark`);
  expect(load(file).revision).toBeLessThan(revision);
});
