// A real PostgreSQL of one's own, in a temporary folder and on a free port of loopback.

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import pg from "pg";
import { globSync } from "tinyglobby";
import { freePort } from "./free-port.js";

export const PASSWORD = "pg-hunter2";

/** Debian keeps the server's programs off the PATH. */
function programsFolder() {
  const debian = globSync("*/bin/initdb", { cwd: "/usr/lib/postgresql", absolute: true }).map(path.dirname);
  const folder = [...debian, ...process.env.PATH.split(":")].find((each) => existsSync(path.join(each, "initdb")));
  if (!folder) throw new Error("PostgreSQL's initdb was not found; scripts/check installs it");
  return folder;
}

/** PostgreSQL refuses to run as root. */
function user() {
  if (process.getuid() !== 0) return {};
  const idOf = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: idOf("-u"), gid: idOf("-g") };
}

/** Runs SQL on a connection of its own, and resolves to the rows. */
export async function sql(url, text, values) {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Without `fsync` it is quicker, and still loses nothing when its processes crash. */
export async function runPostgres({ fsync = true } = {}) {
  const folder = mkdtempSync(path.join(tmpdir(), "drover-postgres-"));
  const [programs, data, passwordFile] = [programsFolder(), path.join(folder, "data"), path.join(folder, "password")];
  const options = { ...user(), cwd: folder, env: { ...process.env, LC_ALL: "C" } };
  writeFileSync(passwordFile, PASSWORD, { mode: 0o644 });
  if (options.uid) for (const each of [folder, passwordFile]) chownSync(each, options.uid, options.gid);
  const settings = ["--username=drover", `--pwfile=${passwordFile}`, "--auth=scram-sha-256", "--encoding=UTF8"];
  await promisify(execFile)(path.join(programs, "initdb"), [...settings, "--no-sync", data], options);
  const port = await freePort();
  const urlOf = (name) => `postgres://drover:${PASSWORD}@127.0.0.1:${port}/${name}`;
  let child;
  let exited;
  let databases = 0;
  const postgres = {
    async start() {
      const args = ["-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-c", `fsync=${fsync}`];
      child = spawn(path.join(programs, "postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
      exited = once(child, "close");
      const log = [];
      await new Promise((resolve, reject) => {
        createInterface({ input: child.stderr }).on("line", (line) => {
          log.push(line);
          if (line.includes("ready to accept connections")) resolve();
        });
        exited.then(() => reject(new Error(`PostgreSQL exited: ${log.join("\n")}`)));
      });
    },
    /** Stops it as a crash would, without a checkpoint. */
    async crash() {
      child.kill("SIGQUIT");
      await exited;
    },
    /** Resolves to the URL of a new, empty database. `clause` is the rest of CREATE DATABASE. */
    async createDatabase(clause = "") {
      const name = `drover${++databases}`;
      await sql(urlOf("postgres"), `CREATE DATABASE ${name} ${clause}`);
      return urlOf(name);
    },
    async remove() {
      await postgres.crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await postgres.start();
  return postgres;
}
