import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { announceServer, findConnection, stateFolder } from "../../src/client/connection.ts";

let home;

beforeEach(() => {
  home = mkdtempSync(path.join(tmpdir(), "drover-"));
  vi.stubEnv("XDG_STATE_HOME", home);
  for (const name of ["DROVER_SERVER", "DROVER_TOKEN", "DROVER_CA"]) vi.stubEnv(name, undefined);
  return () => rmSync(home, { recursive: true });
});

function announce(url, token) {
  const dataFolder = mkdtempSync(path.join(home, "data-"));
  writeFileSync(path.join(dataFolder, "admin.token"), `${token}\n`);
  announceServer(url, dataFolder);
  return dataFolder;
}

test("the one local server is found unaided", () => {
  announce("http://127.0.0.1:1", "one");
  expect(findConnection()).toEqual({ server: "http://127.0.0.1:1", token: "one" });
});

test("among several local servers, DROVER_SERVER must choose", () => {
  announce("http://127.0.0.1:1", "one");
  announce("http://127.0.0.1:2", "two");
  expect(findConnection).toThrow("several servers run here");
  vi.stubEnv("DROVER_SERVER", "http://127.0.0.1:2/");
  expect(findConnection().token).toBe("two");
});

test("a local server's token is never offered to another server", () => {
  announce("http://127.0.0.1:1", "one");
  expect(() => findConnection({ server: "http://127.0.0.1:2" })).toThrow("no token for http://127.0.0.1:2");
});

test("a server that was killed is not found", () => {
  const dataFolder = announce("http://127.0.0.1:1", "one");
  const folder = path.join(stateFolder(), "servers");
  const { pid } = spawnSync("true");
  writeFileSync(
    path.join(folder, readdirSync(folder)[0]),
    JSON.stringify({ url: "http://127.0.0.1:1", dataFolder, pid }),
  );
  expect(findConnection).toThrow("no server runs here");
});

test.each(["localhost:1", "http://", "ftp://localhost"])("%s is refused as an address", (server) => {
  expect(() => findConnection({ server, token: "t" })).toThrow("must be a URL");
});
