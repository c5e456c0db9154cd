// Every route that the API has, tried with every role.
import { beforeAll, expect, test } from "vitest";
import { createApi } from "../../src/api/app.ts";
import { Client } from "../../src/client/client.ts";
import { API_ROOT } from "../../src/resources/api.ts";
import { KINDS, Machine, Secret } from "../../src/resources/registry.ts";
import { createToken } from "../support/agent.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { startServer } from "../support/server.js";
import { simulate } from "../support/simulation.js";

const plurals = [...KINDS.map(({ plural }) => plural), "events"].join("|");

/** Who but an admin may call what. A route that matches no line is an admin's alone. */
const OPEN_TO = [
  [/^GET \/readyz$|^POST \/hooks\//, ["nobody", "stranger", "viewer", "own agent", "other agent"]],
  [/^GET \/(apis|hosts|drift|trash|sources\/:name\/(history|inventory))$/, ["viewer"]],
  [new RegExp(`^GET (/namespaces/:namespace)?/(${plurals})(/:name)?$`), ["viewer"]],
  [/^POST (\/sources\/:name)?\/plan\b/, ["viewer"]],
  [/^POST \/apply\?dryRun=All$/, ["viewer"]],
  [/^GET \/hosts\/:host\/(link|streams\/:stream)$/, ["own agent"]],
];

/** Read from the router itself, so that no route can be left out. */
async function allRoutes() {
  const world = await simulate();
  const app = createApi({ ...world.plane, environment: world.environment, store: world.store }, { token: "t" });
  await app.ready();
  const parents = [];
  return [...app.printRoutes({ commonPrefix: false }).matchAll(/^(.*)── (\S+) \((.+)\)$/gm)].flatMap(
    ([, indent, part, methods]) => {
      parents.length = (indent.length - 1) / 4;
      parents.push(part);
      return methods.split(", ").map((method) => [method, parents.join("")]);
    },
  );
}

let server;
let tokens;
beforeAll(async () => {
  server = await startServer();
  tokens = {
    nobody: undefined,
    stranger: "drv_unknown",
    viewer: await createToken(server, "ci", "--role", "viewer"),
    "own agent": await createToken(server, "x"),
    "other agent": await createToken(server, "y"),
    admin: await createToken(server, "ops", "--role", "admin"),
  };
}, 30_000);

test("each route lets in exactly the roles that it is for", async () => {
  const routes = await allRoutes();
  expect(routes).toContainEqual(["GET", `${API_ROOT}/namespaces/:namespace/machines/:name/ports/:port`]);
  const calls = routes.flatMap(([method, route]) =>
    (method === "GET" ? [""] : ["", "?dryRun=All"]).map((query) => [method, route + query]),
  );
  for (const [method, route] of calls) {
    const call = `${method} ${route.replace(API_ROOT, "")}`;
    const admitted = [];
    for (const [role, token] of Object.entries(tokens)) {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const url = server.url + route.replace(/:host|:port/, "x").replaceAll(/:\w+/g, "none");
      const response = await fetch(url, { method, headers });
      // A public route may refuse for reasons of its own, such as a missing signature.
      if (response.status !== 403 && !(await response.text()).includes("a valid token is needed")) admitted.push(role);
    }
    expect(admitted, call).toEqual([...(OPEN_TO.find(([pattern]) => pattern.test(call))?.[1] ?? []), "admin"]);
  }
});

test("a viewer sees no sensitive value, plans without writing, and loses its watch when revoked", async () => {
  const secret = (value) => manifest("Secret", "db", { stringData: { password: value } });
  await server.client.apply([machineClass(), pool(), secret("hunter2"), machine("web", { userData: "hunter2" })]);
  const viewer = new Client({ server: server.url, token: await createToken(server, "reader", "--role", "viewer") });
  const seen = [
    await viewer.get(Secret, { name: "db" }),
    await viewer.get(Machine, { name: "web" }),
    await viewer.list(Secret),
    await viewer.apply([secret("new"), machine("web", { userData: "new" }), machine("more")], { dryRun: "All" }),
  ];
  expect(seen[1].metadata.redacted).toEqual(["userData"]);
  expect(JSON.stringify(seen)).not.toMatch(/hunter2|aHVudGVyMg/);
  expect([seen[3].changes.at(-1).name, await server.client.find(Machine, { name: "more" })]).toEqual([
    "more",
    undefined,
  ]);

  const watch = viewer.watch(Secret);
  await watch.next();
  const ended = expect(watch.next()).rejects.toThrow();
  await server.drover(["token", "revoke", "reader"]);
  await ended;
  await expect(viewer.list(Secret)).rejects.toMatchObject({ reason: "Unauthorized" });
});

test.each([
  [["create", "ci"], "there is a token named ci"],
  [["create", "Bad Name"], "must be lower-case"],
  [["create", "z", "--role", "viewer", "--host", "z"], "no other token has one"],
  [["revoke", "none"], "there is no token named none"],
])("token %j is refused", async (words, message) => {
  expect(await server.drover(["token", ...words])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
