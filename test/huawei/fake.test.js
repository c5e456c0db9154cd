// The fake is only worth testing against if it refuses what the cloud would.
import { expect, test } from "vitest";
import { FakeClock } from "../support/simulation.js";
import { ACCOUNT, FakeHuawei } from "./fake/cloud.js";
import { verifySignature } from "./fake/signature.js";
import { SIGNED_AT, VECTOR_KEYS, VECTORS } from "./vectors.js";

function requestOf({ method, path, search, body, signature }, host = "vpc.ap-southeast-1.myhuaweicloud.com") {
  const signed = { "content-type": "application/json", host, "x-project-id": ACCOUNT.projectId };
  const headers = { ...signed, "x-sdk-date": "20260102T030405Z" };
  const authorization = `SDK-HMAC-SHA256 Access=${VECTOR_KEYS.accessKey}, SignedHeaders=${Object.keys(headers).join(";")}, Signature=${signature}`;
  return { method, target: path + search, body: Buffer.from(body), headers: { ...headers, authorization } };
}

test.each(VECTORS)("the fake takes the SDK's signature of $method $path, and no altered or stale request", (vector) => {
  const verify = (request, now) => () => verifySignature(request, VECTOR_KEYS, now);
  expect(verify(requestOf(vector), SIGNED_AT)).not.toThrow();
  expect(verify(requestOf(vector), SIGNED_AT + 16 * 60_000)).toThrow("expired");
  expect(verify(requestOf(vector, "127.0.0.1"), SIGNED_AT)).toThrow("signature fail");
  expect(verify(requestOf({ ...vector, body: `${vector.body} ` }), SIGNED_AT)).toThrow("signature fail");
});

test("the fake refuses a child before its parent is ready, the wrong id of a subnet, and deleting what is in use", () => {
  const clock = new FakeClock();
  const cloud = new FakeHuawei({ clock });
  const { vpc } = cloud.act("POST /v1/{p}/vpcs", { vpc: { name: "one", cidr: "10.0.0.0/16" } });
  const makeSubnet = () =>
    cloud.act("POST /v1/{p}/subnets", {
      subnet: { name: "one", vpc_id: vpc.id, cidr: "10.0.0.0/24", gateway_ip: "10.0.0.1" },
    });
  expect(makeSubnet).toThrow("not ready");
  clock.time += 2000;
  const { subnet } = makeSubnet();
  clock.time += 2000;
  const makeBalancer = (id) =>
    cloud.act("POST /v3/{p}/elb/loadbalancers", {
      loadbalancer: { availability_zone_list: ["az1"], vip_subnet_cidr_id: id },
    });
  expect(() => makeBalancer(subnet.id)).toThrow("no such subnet");
  makeBalancer(subnet.neutron_subnet_id);
  makeBalancer(subnet.neutron_subnet_id);
  expect(cloud.inventory().balancer).toHaveLength(2);
  expect(cloud.act("GET /v3/{p}/elb/loadbalancers").loadbalancers).toEqual([]);
  expect(() => cloud.act("DELETE /v1/{p}/vpcs/{vpc}/subnets/{id}", {}, vpc.id, subnet.id)).toThrow("in use");
  expect(() => cloud.act("DELETE /v1/{p}/vpcs/{id}", {}, vpc.id)).toThrow("has subnets");
});
