// A real server that follows a real repository, and two real agents, each of which can be killed and started again.
import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { makeRepository, writeFiles } from "../../support/git.js";

const DROVER = path.join(import.meta.dirname, "../../../bin/drover.js");
export const HOSTS = ["server", "a", "b"];

export class Rig {
  folder = mkdtempSync(path.join(tmpdir(), "drover-kills-"));
  repository = makeRepository(this.folder);
  /** Lines that no kill explains. */
  complaints = [];
  #processes = new Map();
  /** An address of its own, so that nothing takes the port while the server is down. */
  #listen = `127.${randomInt(1, 255)}.${randomInt(255)}.1:0`;
  #agent = new http.Agent({ keepAlive: true });
  #token = "";

  /** Resolves once the process serves or has connected, or has been killed. */
  start(host) {
    const words =
      host === "server"
        ? ["serve", "--listen", this.#listen, "--repo", this.repository.bare, "--pool-grace", "2s"]
        : ["agent", "--server", `http://${this.#listen}`, "--name", host];
    const child = spawn(process.execPath, [DROVER, ...words, "--data", path.join(this.folder, host)], {
      env: { ...process.env, XDG_STATE_HOME: this.folder, DROVER_TOKEN: this.#token, DROVER_KEY: "" },
      stdio: ["ignore", "ignore", "pipe"],
    });
    const exited = once(child, "exit");
    this.#processes.set(host, { child, exited });
    return new Promise((resolve) => {
      createInterface({ input: child.stderr }).on("line", (line) => {
        if (!/^{"level":"(info|warn)"/.test(line)) this.complaints.push(`${host}: ${line}`);
        if (line.includes('"msg":"serving"')) {
          this.#listen = new URL(JSON.parse(line).url).host;
          this.#token = readFileSync(path.join(this.folder, host, "admin.token"), "utf8").trim();
        }
        if (/"msg":"(serving|connected)"/.test(line)) resolve();
      });
      exited.then(([code, signal]) => {
        if (signal !== "SIGKILL") this.complaints.push(`${host} exited by itself, with ${code ?? signal}`);
        resolve();
      });
    });
  }

  async kill(host) {
    const { child, exited } = this.#processes.get(host);
    child.kill("SIGKILL");
    await exited;
  }

  /** Rejects with a `status` if the server refuses, and without one if the outcome is unknown. */
  async call(method, route, body) {
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const request = http.request(`http://${this.#listen}/apis/drover/v1/${route}`, {
      method,
      headers,
      agent: this.#agent,
    });
    const [response] = await once(request.on("error", () => {}).end(JSON.stringify(body)), "response");
    const answer = await json(response);
    if (response.statusCode < 300) return answer;
    throw Object.assign(new Error(`${method} ${route}: ${answer.message}`), { status: response.statusCode });
  }

  async push(files, message) {
    const { work, bare } = this.repository;
    writeFiles(work, files);
    const git = "git -c gc.auto=0 -c maintenance.auto=false -c user.name=test -c user.email=test@example.com";
    const script = `git add -A && ${git} commit -qm "$1" && git push -q "$2" HEAD && git rev-parse HEAD`;
    const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" };
    return (await promisify(execFile)("sh", ["-c", script, "sh", message, bare], { cwd: work, env })).stdout.trim();
  }

  async close({ keepFiles }) {
    await Promise.all([...this.#processes.keys()].map((host) => this.kill(host)));
    this.#agent.destroy();
    if (!keepFiles) rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
