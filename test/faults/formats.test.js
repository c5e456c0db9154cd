// Each archive in formats/ is a data folder as a release left it. They are never made again: see formats/make.js.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { decodeRow } from "../../src/store/codec.ts";
import { eventsOn } from "../../src/store/event-pages.ts";
import { Keyring } from "../../src/store/keyring.ts";
import { SqliteFile } from "../../src/store/sqlite-file.ts";
import { git } from "../support/git.js";
import { machine } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { get, guestsIn, statesOn } from "./fleet.js";

const ARCHIVES = path.join(import.meta.dirname, "formats");

function unpack(archive) {
  const folder = scratch();
  execFileSync("tar", ["-xzf", path.join(ARCHIVES, archive), "--no-same-owner", "-C", folder]);
  const data = path.join(folder, "data");
  const facts = JSON.parse(readFileSync(path.join(folder, "facts.json"), "utf8"));
  return { ...facts, data, file: path.join(data, "store.db"), repository: path.join(folder, "fleet.git") };
}

function inSqlite(file, use) {
  const database = new Sqlite(file);
  const result = use(database);
  database.close();
  return result;
}

const bodiesIn = (file) => inSqlite(file, (database) => database.prepare("SELECT body FROM objects").pluck().all());

/** By id: what was declared, an event whole, or nothing for another of drover's own records. */
function declaredIn({ file, data }) {
  const key = Buffer.from(readFileSync(path.join(data, "store.key"), "utf8"), "base64");
  const rows = bodiesIn(file)
    .map((body) => decodeRow(body, new Keyring([key])))
    .flatMap((row) => (row.kind === "EventPage" ? eventsOn(row) : row));
  return Object.fromEntries(
    rows.map((row) => {
      const { kind, metadata, spec, manifest } = row;
      const declared = { uid: metadata.uid, spec: kind === "Source" ? undefined : (spec ?? manifest?.spec) };
      return [`${kind}/${metadata.namespace}/${metadata.name}`, kind === "Event" ? row : declared];
    }),
  );
}

const archives = readdirSync(ARCHIVES).filter((name) => name.endsWith(".tar.gz"));

test.each(archives)("the data folder %s opens whole, restarts no guest and goes on working", async (archive) => {
  const { data, file, repository, madeAt, viewerToken } = unpack(archive);
  const [rows, guests] = [declaredIn({ file, data }), guestsIn(data)];
  expect(new Set(Object.keys(rows).map((id) => id.split("/")[0])).size).toBeGreaterThanOrEqual(28);
  // The trash and suspensions run out, so the server lives at the time that the folder was made.
  const clock = `const now=Date.now;Date.now=()=>now()-${Date.now() - madeAt}`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(clock)}` };
  const start = () => startServer({ data, env, args: ["--repo", repository] });

  const first = await start();
  expect((await first.drover(["sync", "default"])).stderr).toContain("it would replace Machine db");
  expect((await get(first, "/apis/drover/v1/machines", viewerToken)).status).toBe(200);
  expect(await first.stop()).toBe(0);
  expect(first.log.filter((line) => line.includes('"level":"error"'))).toEqual([]);
  expect(guestsIn(data)).toEqual(guests);
  // The source named rival can no longer read its repository, which ends one episode and starts another.
  const lasting = Object.entries(rows).filter(([id]) => !/^(Episode|Notice)\/.*rival/.test(id));
  expect(declaredIn({ file, data })).toMatchObject(Object.fromEntries(lasting));

  const server = await start();
  const { client } = server;
  await client.apply([machine("forgotten", { pool: "near" }), machine("new")]);
  const { items: history } = await client.history("default");
  const oldest = history.findLast(({ outcome }) => outcome === "Applied").revision;
  // Only the data folder's own copy has the first commit after this.
  git(repository, "update-ref", "-d", "refs/heads/main");
  git(repository, "prune", "--expire=now");
  await client.rollback("default", oldest);
  await until(async () => (await statesOn(server)).old === "Running");
  expect(await statesOn(server)).toMatchObject({ new: "Running", forgotten: "Running", "web-1": "Stopped" });
  expect((await client.get(Machine, { namespace: "default", name: "old" })).spec.userData).toBe("hunter2");
  expect(guestsIn(data).filter((guest) => !/^(old|new) /.test(guest))).toEqual(guests);
});

test("a newer format is refused by its number, and left as it is", async () => {
  const data = scratch();
  const file = path.join(data, "store.db");
  new SqliteFile(file).close();
  inSqlite(file, (database) => database.pragma("user_version = 99"));
  const before = readFileSync(file);
  await expect(startServer({ data })).rejects.toThrow(/exited with 1: .* has format 99, .* use a newer release/);
  expect(readFileSync(file).equals(before)).toBe(true);
});
