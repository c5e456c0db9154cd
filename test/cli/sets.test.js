import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { machine, machineClass, machineSet, network, pool } from "../support/manifests.js";
import { startServer } from "../support/server.js";

let server;
beforeAll(async () => {
  server = await startServer();
  const limited = (name, zone) => pool(name, { limits: { cpu: 8, disk: "10Gi" } }, { labels: { zone } });
  const networkInterfaces = [{ name: "eth0", ephemeral: { network: "lan" } }];
  const spec = { networkInterfaces, poolSelector: { zone: "a" } };
  const items = [
    machineClass(),
    network(),
    limited("a1", "a"),
    limited("a2", "a"),
    limited("b1", "b"),
    machineSet("web", { replicas: 2, labels: { "example.com/app": "web-ui" }, spec }),
    machine("db", { pool: "b1" }, { namespace: "data" }),
  ];
  await server.client.apply(items);
  expect(await server.drover(["wait", "set/web"])).toMatchObject({ code: 0 });
});
afterAll(() => server.stop());

test("get pools totals the selection", async () => {
  const { stdout } = await server.drover(["get", "pools", "-l", "zone=a"]);
  expect(stdout.trimEnd().split("\n").at(-1)).toMatch(/^\(total\) +- +2 +4\/16 +8Gi +0\/20Gi +small=6 /);
});

test("get machines -o ansible groups them by label", async () => {
  const { all } = parse((await server.drover(["get", "machines", "-A", "-o", "ansible"])).stdout);
  const members = Object.keys(all.children.example_com_app_web_ui.hosts);
  expect(members.map((name) => all.hosts[name].ansible_host).sort()).toEqual(["10.1.0.2", "10.1.0.3"]);
  expect(all.hosts.db_data).toMatchObject({ drover_name: "db", drover_namespace: "data", drover_pool: "b1" });
  expect(await server.drover(["get", "pools", "-o", "ansible"])).toMatchObject({ code: 1 });
});
