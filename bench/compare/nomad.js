// One Nomad server with its durable Raft log, and no client: that would examine the host and look for cloud metadata.
// An allocation counts once its job's summary shows it, which Raft has then stored.
import { randomUUID } from "node:crypto";
import { connect } from "node:net";
import { decodeMultiStream, encode } from "@msgpack/msgpack";
import { eventually, forAll, Http, MACHINE, POOL } from "./load.js";

const ORIGIN = "http://127.0.0.1:4646";
const RPC_PORT = 4647;
/** A connection's first byte says what it will speak. */
const SPEAKS_RPC = Uint8Array.of(1);
const CORE_MHZ = 1000;
const A_WAITING_JOB = `/v1/jobs?${new URLSearchParams({ per_page: 1, filter: 'Status != "running"' })}`;

const configOf = (folder) => ({
  data_dir: folder,
  bind_addr: "127.0.0.1",
  advertise: { http: "127.0.0.1", rpc: "127.0.0.1", serf: "127.0.0.1" },
  log_level: "ERROR",
  disable_update_check: true,
  // No node will ever send a heartbeat.
  server: { enabled: true, bootstrap_expect: 1, heartbeat_grace: "24h", enable_event_broker: false },
  client: { enabled: false },
  consul: { auto_advertise: false, server_auto_join: false, client_auto_join: false },
});

const nodeOf = (name) => ({
  Name: name,
  ID: randomUUID(),
  SecretID: randomUUID(),
  Status: "ready",
  Datacenter: "dc1",
  NodePool: "default",
  Drivers: { qemu: { Detected: true, Healthy: true } },
  Attributes: { "driver.qemu": "1", "kernel.name": "linux", "nomad.version": "1.11.0" },
  NodeResources: {
    Cpu: { TotalCpuCores: POOL.cpu, CpuShares: POOL.cpu * CORE_MHZ, ReservableCpuCores: [...Array(POOL.cpu).keys()] },
    Memory: { MemoryMB: POOL.memoryGiB * 1024 },
    Disk: { DiskMB: 2 ** 20 },
    // Nothing is placed on a node without a network.
    Networks: [{ Device: "lo", Mode: "host", IP: "127.0.0.1", CIDR: "127.0.0.1/32" }],
  },
});

function jobOf(name, count) {
  const resources = { CPU: MACHINE.cpu * CORE_MHZ, MemoryMB: MACHINE.memoryGiB * 1024 };
  const task = { Name: "machine", Driver: "qemu", Config: { image_path: "none" }, Resources: resources };
  // MaxParallel 0 spares Nomad a deployment for each job.
  const group = { Name: "machine", Count: count, Update: { MaxParallel: 0 }, Tasks: [task] };
  return { Job: { ID: name, Type: "service", Datacenters: ["dc1"], TaskGroups: [group] } };
}

/** Only a client's RPC can add a node. Each call and each answer is a header and a body. */
async function registerNodes(names) {
  const socket = connect(RPC_PORT, "127.0.0.1");
  socket.write(SPEAKS_RPC);
  for (const [index, name] of names.entries()) {
    socket.write(encode({ ServiceMethod: "Node.Register", Seq: index }));
    socket.write(encode({ Region: "global", Node: nodeOf(name) }));
  }
  let messages = 0;
  for await (const message of decodeMultiStream(socket)) {
    if (message?.Error) throw new Error(`a node was refused: ${message.Error}`);
    if (++messages === names.length * 2) return;
  }
  throw new Error("Nomad hung up");
}

async function start(processes, workload) {
  processes.serve("nomad", ["agent", "-config", processes.write("nomad.json", configOf(processes.path("nomad")))]);
  const api = new Http(ORIGIN);
  // Without `stale`, a question that comes too early is held for longer than the start takes.
  await eventually("a leader", () => api.get("/v1/status/leader?stale"));
  await eventually("the signing key", async () => (await api.get("/v1/operator/keyring/keys?stale")).length);
  const submit = (name, count) => api.send("POST", "/v1/jobs", jobOf(name, count));

  async function untilPlaced(name, count, index = 0) {
    const { Summary, ModifyIndex } = await api.get(`/v1/job/${name}/summary?index=${index}`);
    if (Summary.machine.Starting < count) await untilPlaced(name, count, ModifyIndex);
  }

  async function place(name, count) {
    await submit(name, count);
    await untilPlaced(name, count);
  }

  const workloads = {
    count: (names) => place("machine", names.length),
    // Listing jobs is costly, so stragglers are only looked for once the last job is placed.
    async requests(names) {
      await forAll(names, (name) => submit(name, 1));
      for (let name = names.at(-1); name; name = (await api.get(A_WAITING_JOB))[0]?.ID) await untilPlaced(name, 1);
    },
  };

  return {
    version: async () => (await api.get("/v1/agent/self")).member.Tags.build,
    addPools: registerNodes,
    prepare: (names) => () => workloads[workload](names),
    placeOne: (name) => place(name, 1),
    async placements() {
      const allocations = await api.get("/v1/allocations?task_states=false");
      return allocations.filter(({ DesiredStatus }) => DesiredStatus === "run").map(({ NodeID }) => NodeID);
    },
  };
}

export const nomad = { title: "Nomad", workloads: ["requests", "count"], start };
