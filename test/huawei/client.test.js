import { expect, test } from "vitest";
import { Client, urlOf } from "../../src/drivers/huawei/client.ts";
import { readAll } from "../../src/drivers/huawei/paging.ts";
import { queryString, signedHeaders } from "../../src/drivers/huawei/signer.ts";
import { environment } from "../support/guest-specs.js";
import { ACCOUNT, FakeHuawei } from "./fake/cloud.js";
import { SIGNED_AT, VECTOR_KEYS, VECTORS } from "./vectors.js";
import { ENDPOINT, runningClock } from "./world.js";

const { accessKey, secretKey } = ACCOUNT;
const LIST_VPCS = { service: "vpc", route: "GET /v1/{p}/vpcs" };
const MAKE_GROUP = {
  service: "vpc",
  route: "POST /v3/{p}/vpc/security-groups",
  body: { security_group: { name: "a" } },
};

function connect({ credentials = { accessKey, secretKey }, fetch, ...settings } = {}) {
  const clock = runningClock();
  const cloud = new FakeHuawei({ clock, listLagMs: 0, ...settings });
  const throttled = [];
  const client = new Client({
    environment: { ...environment, clock },
    account: () => ({ huawei: { ...ACCOUNT, endpoint: ENDPOINT }, credentials }),
    onThrottled: (cause) => throttled.push(cause),
    fetch: fetch ?? cloud.fetch,
  });
  return { cloud, client, throttled };
}

test.each(VECTORS)("$method $path is signed as Huawei's SDK signs it", ({ method, path, query, body, signature }) => {
  const url = new URL(`https://vpc.ap-southeast-1.myhuaweicloud.com${path}?${queryString(query)}`);
  const headers = { "content-type": "application/json", "x-project-id": ACCOUNT.projectId };
  expect(signedHeaders({ method, url, headers, body }, VECTOR_KEYS, SIGNED_AT).authorization).toBe(
    `SDK-HMAC-SHA256 Access=${VECTOR_KEYS.accessKey}, SignedHeaders=content-type;host;x-project-id;x-sdk-date, Signature=${signature}`,
  );
});

test.each([
  [undefined, "https://vpc.ap-southeast-1.myhuaweicloud.com/v1/"],
  ["https://{service}.eu-west-101.myhuaweicloud.eu", "https://vpc.eu-west-101.myhuaweicloud.eu/v1/"],
  ["http://127.0.0.1:8080/", "http://127.0.0.1:8080/v1/"],
])("the endpoint %s leads to %s", (endpoint, start) => {
  expect(urlOf({ ...ACCOUNT, endpoint }, LIST_VPCS).href).toBe(`${start}${ACCOUNT.projectId}/vpcs`);
});

test("a temporary key's token and an awkward query are signed too", async () => {
  const { client } = connect({ credentials: { accessKey, secretKey, securityToken: "temporary" } });
  const query = { name: "Débian (12) *'!+ &=" };
  expect(await client.call({ service: "ims", route: "GET /v2/cloudimages", query })).toEqual({ images: [] });
});

test.each(["throttled", "busy"])(
  "a call that is %s is retried within 10 s, then less and less often",
  async (fault) => {
    const { cloud, client, throttled } = connect();
    cloud.fault = () => cloud.calls.length < 8 && fault;
    await client.call(MAKE_GROUP);
    const gaps = cloud.calls.slice(1).map(({ at }, index) => at - cloud.calls[index].at);
    expect(gaps[0]).toBeLessThan(10_000);
    for (const [index, gap] of gaps.slice(1).entries()) expect(gap).toBeGreaterThan(gaps[index] * 1.4);
    expect(cloud.inventory().group).toHaveLength(1);
    expect([throttled[0], throttled.at(-1)]).toEqual([expect.stringContaining(cloud.calls[0].code), undefined]);
  },
);

test.each(["lost", "garbled", "broken"])(
  "after a %s reply a read is repeated, and a creation is not",
  async (fault) => {
    const { cloud, client } = connect();
    cloud.fault = () => cloud.calls.length % 2 === 0 && fault;
    expect(await client.call(LIST_VPCS)).toEqual({ vpcs: [] });
    await expect(client.call(MAKE_GROUP)).rejects.toMatchObject({ mayHaveActed: true });
    expect(cloud.calls).toHaveLength(3);
  },
);

test.each([
  ["ecs", "GET /v1/{p}/cloudservers/{id}", "Ecs.0114", "notFound"],
  ["vpc", "GET /v1/{p}/vpcs/{id}", "VPC.0003", "notFound"],
  ["nat", "DELETE /v2/{p}/nat_gateways/{id}", "NAT.0105", "notFound"],
  ["elb", "GET /v1/{p}/vpcs/{id}", "APIGW.0101", "noSuchApi"],
])("an error of %s %s has its code and request id", async (service, route, code, meaning) => {
  const { cloud, client } = connect();
  const error = await client.call({ service, route, ids: ["absent"] }).catch((caught) => caught);
  expect(error.meaning).toBe(meaning);
  expect(error.message).toMatch(new RegExp(`${code} .* \\(request id ${cloud.calls[0].requestId}\\)$`));
});

test("a key or signature that the cloud repeats does not reach the error", async () => {
  const { cloud, client } = connect({ credentials: { accessKey, secretKey: "wrong" } });
  const { message } = await client.call(LIST_VPCS).catch((caught) => caught);
  expect(cloud.calls[0].message).toContain(accessKey);
  expect(message).toContain("APIGW.0301");
  expect(message).not.toMatch(new RegExp(`${accessKey}|[0-9a-f]{64}`));
});

test("user data that the cloud quotes does not reach the error", async () => {
  const error_msg = `bad body {"user_data":"${btoa("password")}"} near ${btoa("a long password".repeat(3))}`;
  const { client } = connect({ fetch: async () => Response.json({ error_msg }, { status: 400 }) });
  await expect(client.call(MAKE_GROUP)).rejects.toThrow('bad body {"user_data":"[redacted]"} near [redacted]');
});

test("a list goes on without a pointer to its next page, and starts again when its marker has been deleted", async () => {
  const replies = [
    { pools: [{ id: "a" }] },
    { error_code: "ELB.8904" },
    { pools: [{ id: "b" }] },
    { pools: [{ id: "c" }], page_info: {} },
  ];
  const fetch = async () => Response.json(replies[0], { status: replies.shift().pools ? 200 : 404 });
  const call = { service: "elb", route: "GET /v3/{p}/elb/pools", many: "pools", paging: "marker" };
  expect(await readAll(connect({ fetch }).client, call)).toEqual([{ id: "b" }, { id: "c" }]);
});

test("a list of servers that shifts under its page numbers is read again, and a reply without a list is no empty one", async () => {
  const { cloud, client } = connect({ pageSize: 2 });
  const servers = [1, 2, 3, 4, 5].map(() => cloud.add("server", { name: "a", metadata: {} }));
  cloud.onCall = () => cloud.remove("server", servers[4]);
  const call = { service: "ecs", route: "GET /v1/{p}/cloudservers/detail", many: "servers", paging: "pageNumber" };
  expect(await readAll(client, call)).toHaveLength(4);
  await expect(readAll(connect({ fetch: async () => new Response("{}") }).client, call)).rejects.toThrow(
    "has no servers",
  );
});
