// drover with its default settings, on simulated pools. A machine counts once a watch shows it Running, and so durable.
import { readFileSync } from "node:fs";
import packageJson from "../../package.json" with { type: "json" };
import { bareMachineYaml, filesOf, machineYaml, manifest } from "../fleet.js";
import { DROVER, NODE_ARGS } from "../lab.js";
import { eventually, forAll, Http, MACHINE, POOL, SINGLES } from "./load.js";

const ORIGIN = "http://127.0.0.1:7780";
const API = "/apis/drover/v1";
const DEFAULT = `${API}/namespaces/default`;
const RUNNING = `${API}/machines?fieldSelector=status.state%3DRunning`;

const sizeOf = ({ cpu, memoryGiB }) => ({ cpu, memory: `${memoryGiB}Gi` });

async function start(processes, workload) {
  const pushes = workload === "files" || workload === "attachments";
  const bare = processes.path("fleet.git");
  if (pushes) await processes.run("git", ["init", "--bare", "-b", "main", bare]);
  const flags = ["--data", processes.path("data"), ...(pushes ? ["--repo", bare] : [])];
  // It gets time to stop, so that a profile is written.
  processes.serve(process.execPath, [...NODE_ARGS, DROVER, "serve", ...flags], "SIGTERM");
  const anonymous = new Http(ORIGIN);
  await eventually("drover", () => anonymous.send("GET", "/readyz"));
  const api = new Http(ORIGIN, { token: readFileSync(processes.path("data/admin.token"), "utf8").trim() });
  const create = (name) => api.send("POST", `${DEFAULT}/machines`, manifest("Machine", name, { class: "small" }));
  let running;

  async function commit(files) {
    const identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost"];
    const git = (...args) => processes.run("git", ["-C", "clone", ...identity, ...args]);
    for (const [name, content] of Object.entries(files)) processes.write(`clone/${name}`, content);
    await git("init", "-b", "main");
    await git("add", "-A");
    await git("commit", "-m", "fleet");
    return () => git("push", bare, "main");
  }

  const submitters = {
    files: (names) => commit(filesOf("machine", names.length, bareMachineYaml)),
    async attachments(names) {
      await api.send("POST", `${DEFAULT}/networks`, manifest("Network", "lan", { cidr: "10.0.0.0/12" }));
      return commit(filesOf("machine", names.length, machineYaml));
    },
    requests: (names) => () => forAll(names, create),
    count: (names) => () => {
      const spec = { replicas: names.length, template: { spec: { class: "small" } } };
      return api.send("POST", `${DEFAULT}/machinesets`, manifest("MachineSet", "machine", spec));
    },
  };

  async function checkAttachments(expected) {
    for (const kind of ["volumes", "networkinterfaces"]) {
      const { items } = await api.get(`${API}/${kind}`);
      const ready = items.filter(({ status }) => status.conditions[0].status === "True").length;
      if (ready !== expected) throw new Error(`${ready} ${kind} are ready, not ${expected}`);
    }
  }

  return {
    url: ORIGIN,
    version: () => packageJson.version,
    async addPools(names) {
      await api.send("POST", `${API}/machineclasses`, manifest("MachineClass", "small", sizeOf(MACHINE)));
      const spec = { driver: "simulated", limits: sizeOf(POOL) };
      await forAll(names, (name) => api.send("POST", `${API}/machinepools`, manifest("MachinePool", name, spec)));
    },
    async prepare(names) {
      running = await api.arrivals(RUNNING);
      const submit = await submitters[workload](names);
      return () => Promise.all([running(names.length), submit()]);
    },
    placeOne: (name) => Promise.all([running(1), create(name)]),
    async placements() {
      const { items } = await api.get(RUNNING);
      if (workload === "attachments") await checkAttachments(items.length - SINGLES);
      return items.map(({ status }) => status.pool);
    },
  };
}

export const drover = { title: "drover", workloads: ["files", "requests", "count", "attachments"], start };
