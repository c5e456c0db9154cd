// A real Gitea on loopback, which reaches for nothing outside. scripts/check installs it.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { userInfo } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { packageFile } from "../../src/runtime/package-file.ts";
import { freePort } from "./free-port.js";
import { writeFiles } from "./git.js";
import { scratch, until } from "./server.js";

const settings = (port) => `RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
`;

/** Runs until the test ends, with one user, `ops`. */
export async function startGitea() {
  const [home, port] = [scratch(), await freePort()];
  writeFiles(home, { "custom/conf/app.ini": settings(port) });
  const PATH = `${packageFile(".cache/gitea/bin")}${path.delimiter}${process.env.PATH}`;
  const env = { PATH, HOME: home, USER: userInfo().username, GITEA_WORK_DIR: home };
  const run = async (words) => (await promisify(execFile)("gitea", words.split(" "), { env })).stdout;
  await run("migrate");
  await run("admin user create --username ops --email ops@example.com --random-password --must-change-password=false");
  const makeToken = async (name, scopes) =>
    /\b[\da-f]{40}\b/.exec(
      await run(`admin user generate-access-token --raw --username ops --token-name ${name} --scopes ${scopes}`),
    )[0];
  const [own, token] = [await makeToken("test", "all"), await makeToken("drover", "write:repository")];

  const child = spawn("gitea", ["web"], { env, stdio: "ignore" });
  const exited = once(child, "exit");
  onTestFinished(() => child.kill("SIGKILL") && exited);
  const url = `http://127.0.0.1:${port}`;
  const api = async (route, body) => {
    const headers = { authorization: `token ${own}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1/${route}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${route}: ${response.status} ${await response.text()}`);
    return response.text();
  };
  await until(() => api("version"), 60_000);
  return { url, token, api };
}
