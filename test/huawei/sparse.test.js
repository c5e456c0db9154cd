// The driver against a cloud that gives it as little as it may: only the commonest calls, no optional field, filters that
// filter nothing, and security groups that start out open to the world.
import { expect, test } from "vitest";
import { FakeHuawei } from "./fake/cloud.js";
import { cloudWithNamesake, everything } from "./others.js";
import { cloudWorld, server } from "./world.js";

const UNPUBLISHED = /^(POST .*\/(batch-add|metadata)|PUT .*)$/;
const OMITTED =
  /^(metadata|description|page_info|security_group_rules|bootIndex|primary|min_disk|OS-EXT-STS:task_state)$/;
const isOpen = ({ remote_ip_prefix }) => remote_ip_prefix === "0.0.0.0/0";

class SparseHuawei extends FakeHuawei {
  openAtBoot = [];

  answer(request) {
    if (UNPUBLISHED.test(`${request.method} ${request.target}`)) return super.answer({ ...request, target: "/none" });
    const reply = super.answer(request);
    const body = reply.text && JSON.parse(reply.text);
    const kept = (key, value) => (OMITTED.test(key) && body[key] !== value ? undefined : value);
    return { ...reply, text: JSON.stringify(body && { ...body, page_info: undefined }, kept) };
  }

  listed(sort) {
    return super.listed(sort, new URLSearchParams());
  }

  add(sort, fields) {
    const item = super.add(sort, fields);
    const ssh = { direction: "ingress", protocol: "tcp", multiport: "22", remote_ip_prefix: "0.0.0.0/0" };
    if (sort === "group") super.add("rule", { security_group_id: item.id, ...ssh });
    if (sort === "server") this.openAtBoot.push(...this.all("rule").filter(isOpen));
    return item;
  }
}

test("everything comes up closed, survives a restart, and goes, with others' resources untouched", async () => {
  const others = await cloudWithNamesake();
  const cloud = new SparseHuawei({ clock: others.clock, pageSize: 3 });
  cloud.copy(others);
  const theirs = cloud.inventory();
  const world = await cloudWorld({ cloud });
  const lose = new Set(["DELETE /v3/{p}/vpc/security-group-rules/{id}"]);
  cloud.fault = ({ route }) => lose.delete(route) && "broken";
  await world.apply(everything(), server("web-2"), server("web-3"));
  await world.until(() => world.get("Cluster", "prod").status.members === 3);
  await world.untilReady();
  for (const power of ["Off", "On"]) {
    await world.apply(server("web-2", { power }));
    await world.untilReady();
  }

  cloud.calls.length = 0;
  await world.restart();
  await world.settle(300_000);
  await world.untilReady();
  expect(cloud.calls.filter(({ route, code }) => !route.startsWith("GET") && code !== "APIGW.0101")).toEqual([]);
  expect(world.held("server").map(({ status }) => status)).toEqual(Array(4).fill("ACTIVE"));
  await world.deleteAll();
  expect([cloud.inventory(), cloud.openAtBoot, world.errors]).toEqual([theirs, [], []]);
});
