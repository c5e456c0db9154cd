// Real agents and real QEMU guests on two hosts, which are network namespaces. The tests build on each other.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { makeLan } from "../support/namespaces.js";
import { startServer, until } from "../support/server.js";

const PATIENCE_MS = 120_000;
const agents = {};
let lan;
let server;

const onHost = (host, line) => {
  const [program, ...words] = [...lan.within(host), ...line.split(" ")];
  return execFileSync(program, words, { encoding: "utf8" });
};
const devicesOn = (host) =>
  JSON.parse(onHost(host, "ip -json -details link show")).filter(({ ifname }) => ifname.startsWith("dr"));
const guests = () => Object.values(agents).flatMap(({ data }) => guestProcesses(data));
const guest = (name) => guests().find((each) => each.name === name);

async function drover(line, options) {
  const { code, stdout, stderr } = await server.drover(line.split(" "), options);
  expect(code, stderr).toBe(0);
  return stdout;
}
const apply = (...items) => drover("apply -f -", { input: items.map((each) => JSON.stringify(each)).join("\n---\n") });
const readyOf = async (name) =>
  JSON.parse(await drover(`get machine ${name} -o json`)).status.conditions.find(({ type }) => type === "Ready");

async function join(name, more = []) {
  const args = ["--images", tinyGuestFolder(), "--accel", "tcg", ...more];
  const { data, token } = agents[name] ?? {};
  agents[name] = await startAgent({ server, name, data, token, args, within: lan.within(name) });
}

function guestOn(name, place, nics, spec) {
  const networkInterfaces = nics.map((ephemeral, index) => ({ name: `eth${index}`, ephemeral }));
  return machine(name, { image: "tiny", pool: place, networkInterfaces, shutdownTimeout: "5s", ...spec });
}

let commandsRun = 0;

/** Runs a line in a guest, straight through its serial port so that it needs no agent. */
async function inGuest(name, line) {
  const { args } = await until(() => guest(name), PATIENCE_MS);
  const folder = path.dirname(args[args.indexOf("-pidfile") + 1]);
  const log = () => fs.readFileSync(path.join(folder, "console.log"), "utf8");
  await until(() => log().includes("GUEST-READY"), PATIENCE_MS);
  const mark = ++commandsRun;
  const socket = net.connect(path.join(folder, "console.sock")).resume();
  socket.write(`echo "<$((${mark}))"; ${line}; echo "$((${mark}))>"\n`);
  const [, output] = await until(() => new RegExp(`<${mark}\\s(.*)\\s${mark}>`, "s").exec(log()), PATIENCE_MS);
  socket.destroy();
  return output.trim();
}

/** With a packet that fills the Network's MTU. */
async function reaches(name, address, tries = 30) {
  const ping = `ping -c 1 -W 1 -s 1422 ${address} >/dev/null`;
  return (await inGuest(name, `for i in $(seq ${tries}); do ${ping} && echo yes && break; sleep 1; done`)).includes(
    "yes",
  );
}

async function leaseOf(name, device) {
  const script = String.raw`printf '#!/bin/sh\necho $ip $mtu $router $dns\n' >/tmp/s; chmod +x /tmp/s`;
  return inGuest(name, `${script}; udhcpc -f -q -n -t 20 -T 1 -O mtu -i ${device} -s /tmp/s 2>/dev/null`);
}

beforeAll(async () => {
  lan = await makeLan(["server", "a", "b"]);
  server = await startServer({ args: ["--listen", `${lan.addressOf("server")}:7400`], within: lan.within("server") });
  for (const line of ["link add name br0 up type bridge", "address add 172.20.0.1/24 dev br0"])
    onHost("b", `ip ${line}`);
}, PATIENCE_MS);

afterAll(async () => {
  await Promise.all(Object.values(agents).map((agent) => agent.kill()));
  for (const { pid } of guests()) process.kill(pid, "SIGKILL");
  lan?.close();
});

const WEB = "mkdir -p /www; httpd -h /www";

test("a host that is alone makes no devices, and a machine is Ready only once its guest passes its check", async () => {
  await join("a");
  await apply(
    machineClass("small", { cpu: "100m", memory: "128Mi" }),
    manifest("Image", "tiny", TINY_GUEST),
    network(),
    pool("a", { driver: "qemu", host: "a" }),
    guestOn("one", undefined, [{ network: "lan", ip: "10.1.0.11" }], {
      readiness: { http: { port: 80, path: "/up" }, period: "1s" },
    }),
  );
  const says = (words) => until(async () => (await readyOf("one")).message.includes(words), PATIENCE_MS);
  await says("nothing listens on port 80");
  await inGuest("one", WEB);
  await says("GET /up on port 80 was answered with 404");
  await inGuest("one", "touch /www/up");
  await drover("wait machine one");
  expect(devicesOn("a")).toEqual([]);
});

test("a guest from before a second host joined reaches that host's guests on its Network, and no others", async () => {
  const { pid } = guest("one");
  await join("b", ["--allow-bridge", "br0"]);
  const office = { cidr: "172.20.0.0/24", bridge: "br0", gateway: "172.20.0.1", dns: ["172.20.0.53"] };
  await apply(
    pool("b", { driver: "qemu", host: "b" }),
    network("other"),
    network("office", { ...office, allocate: ["172.20.0.100-172.20.0.110"] }),
    guestOn("two", "b", [{ network: "lan", ip: "10.1.0.12" }], {
      volumes: [{ name: "v", ephemeral: { size: "8Mi" } }],
    }),
    guestOn("three", undefined, [{ network: "other", ip: "10.1.0.13" }, { network: "office" }], {
      userData: `#!/bin/sh\n${WEB}`,
      readiness: { tcp: { port: 80 } },
    }),
  );
  await drover("wait machines --all");
  expect(await reaches("two", "10.1.0.11")).toBe(true);
  expect(guest("one").pid).toBe(pid);
  expect(await inGuest("one", "cat /sys/class/net/eth0/mtu")).toBe("1450");
  expect(await inGuest("two", "cat /sys/class/net/eth0/mtu")).toBe("1450");
  expect([await reaches("three", "10.1.0.11", 2), await reaches("three", "10.1.0.12", 2)]).toEqual([false, false]);
  expect(await inGuest("two", `arping -c 2 -w 2 -I eth0 ${lan.addressOf("b")}`)).toContain("Received 0");
  expect([await leaseOf("one", "eth0"), await leaseOf("two", "eth0")]).toEqual(["10.1.0.11 1450", "10.1.0.12 1450"]);
});

test("a guest joins a LAN through the bridge of the host that allows it, and a VLAN needs a bridge that filters", async () => {
  expect(await reaches("three", "172.20.0.1")).toBe(true);
  expect(await leaseOf("three", "eth1")).toBe("172.20.0.100 1500 172.20.0.1 172.20.0.53");
  const tagged = network("tagged", { cidr: "172.21.0.0/24", bridge: "br0", vlan: 20 });
  const nics = [{ network: "tagged", ip: "172.21.0.5" }];
  await apply(
    tagged,
    guestOn("barred", "a", nics),
    guestOn("vlan", "b", nics.with(0, { ...nics[0], ip: "172.21.0.6" })),
  );
  await until(async () => (await readyOf("barred")).message.includes("without --allow-bridge br0:20"), PATIENCE_MS);
  await until(async () => (await readyOf("vlan")).message.includes("needs vlan_filtering 1"), PATIENCE_MS);
  expect(guest("vlan")).toBeUndefined();
  await drover("delete machines barred vlan --wait");
});

test("a public address is plugged into a running guest, and reaches the LAN", async () => {
  const range = { cidr: "172.22.0.0/24", bridge: "br0", allocate: ["172.22.0.8/29"], public: true };
  onHost("b", "ip address add 172.22.0.1/24 dev br0");
  const three = JSON.parse(await drover("get machine three -o json"));
  three.spec.networkInterfaces[0].ephemeral.publicIp = true;
  await apply(network("internet", range, { namespace: "shared" }), machine("three", three.spec));
  expect(await reaches("three", "172.22.0.1")).toBe(true);
  expect(await drover("get nic three-eth0")).toContain("172.22.0.8");
});

test("a NIC is plugged into a running guest's Network and out again", async () => {
  const three = JSON.parse(await drover("get machine three -o json"));
  const [, office] = three.spec.networkInterfaces;
  const withNics = (...networkInterfaces) => machine("three", { ...three.spec, networkInterfaces });
  await apply(withNics(office));
  await drover("wait machine three");
  await until(() => devicesOn("b").filter(({ linkinfo }) => linkinfo.info_kind === "vxlan").length === 1);
  await apply(withNics(office, { name: "late", ephemeral: { network: "lan", ip: "10.1.0.14" } }));
  expect(await reaches("three", "10.1.0.11")).toBe(true);
  await drover("delete machine three --wait");
});

test("guests keep talking without server or agents, and devices are made again after a host's reboot", async () => {
  await inGuest("two", "echo precious | dd of=/dev/vda conv=fsync");
  const before = await readyOf("one");
  await Promise.all([server.kill(), agents.a.kill(), agents.b.kill()]);
  expect(await reaches("one", "10.1.0.12")).toBe(true);

  const { pid, args } = guest("two");
  process.kill(pid, "SIGKILL");
  await until(() => devicesOn("b").length === 2);
  for (const { ifname } of devicesOn("b")) onHost("b", `ip link delete ${ifname}`);
  fs.truncateSync(path.join(path.dirname(args[args.indexOf("-pidfile") + 1]), "console.log"));
  const listen = ["--listen", `${lan.addressOf("server")}:7400`];
  server = await startServer({ args: listen, data: server.data, within: lan.within("server") });
  await Promise.all([join("a"), join("b")]);
  expect(await reaches("two", "10.1.0.11")).toBe(true);
  expect(await leaseOf("one", "eth0")).toBe("10.1.0.11 1450");
  expect(await readyOf("one")).toEqual(before);
});

test("devices go with a host's last guest, and a restored machine has its data", async () => {
  const { args } = guest("two");
  await drover("delete machine two --wait");
  await until(() => devicesOn("b").length === 0);
  const trash = path.join(agents.b.data, "qemu/trash");
  const id = path.basename(path.dirname(args[args.indexOf("-pidfile") + 1]));
  const entry = fs.readdirSync(trash).find((name) => name.endsWith(id));
  fs.truncateSync(path.join(trash, entry, "console.log"));
  await drover("restore machine two --wait");
  expect(await inGuest("two", "head -c 8 /dev/vda; echo")).toBe("precious");
  for (const name of ["three", "vlan"]) await drover(`purge machine ${name}`);
  await until(() => fs.readdirSync(trash).length === 0);
});

test("a guest that started on a lone host moves live, is checked at its new host, and is reached there", async () => {
  await inGuest("one", "echo remembered >/www/up");
  await drover("drain a");
  expect((await readyOf("one")).status).toBe("True");
  await until(() => devicesOn("a").length === 0);
  expect(await inGuest("two", "wget -q -O - http://10.1.0.11/up")).toBe("remembered");
});
