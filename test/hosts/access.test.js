// Every route that the API has, tried with every role. A new route needs a row in ROUTES.
import { beforeAll, expect, test } from "vitest";
import { createApi } from "../../src/api/app.ts";
import { API_ROOT } from "../../src/resources/api.ts";
import { KINDS } from "../../src/resources/registry.ts";
import { holder } from "../support/access.js";
import { startServer } from "../support/server.js";
import { simulate } from "../support/simulation.js";

/** In a path, `:namespace` is the team's. The others' tokens are kept to another. */
const ADMIN = ["admin"];
const AGENT = ["own agent", ...ADMIN];
const TEAM_EDITORS = ["team editor", "editor", ...ADMIN];
const ALL_EDITORS = ["other editor", ...TEAM_EDITORS];
const FLEET_READERS = ["viewer", "editor", ...ADMIN];
const TEAM_READERS = ["team viewer", "viewer", ...TEAM_EDITORS];
const ALL_READERS = ["other viewer", "other editor", ...TEAM_READERS];
const ANYONE = ["nobody", "stranger", "own agent", "other agent", ...ALL_READERS];

function kindRoutes({ plural, namespaced }) {
  const all = `${namespaced ? "/namespaces/:namespace" : ""}/${plural}`;
  const readers = namespaced ? TEAM_READERS : ALL_READERS;
  const writers = namespaced && plural !== "secrets" ? TEAM_EDITORS : ADMIN;
  return [
    [`GET /${plural}`, ALL_READERS],
    [`GET ${all}`, readers],
    [`GET ${all}/:name`, readers],
    [`POST ${all}`, writers],
    ...["PUT", "PATCH", "DELETE"].map((method) => [`${method} ${all}/:name`, writers]),
    [`POST ${all}/:name/suspend`, ADMIN],
    [`POST ${all}/:name/resume`, ADMIN],
    [`DELETE ${all}/:name/drift`, ADMIN],
  ];
}

/** `:plural` stands for any kind but Secret. Their tests are in test/system/kubectl.test.js. */
function kubernetesRoutes(root) {
  const scopes = [
    [`${root}/:plural`, ALL_READERS, ADMIN, FLEET_READERS],
    [`${root}/namespaces/:namespace/:plural`, TEAM_READERS, TEAM_EDITORS, TEAM_READERS],
  ];
  return scopes.flatMap(([all, readers, writers, planners]) => [
    [`GET ${all}`, readers],
    [`GET ${all}/:name`, readers],
    [`POST ${all}`, writers, planners],
    ...["PUT", "PATCH"].map((method) => [`${method} ${all}/:name`, writers, planners]),
    [`DELETE ${all}/:name`, writers],
  ]);
}
const SCALE = "/kubernetes/apis/:group/:version/namespaces/:namespace/:plural/:name/scale";

/** Each route, who is let in, and who is with `dryRun=All` if that differs. */
const ROUTES = [
  ...KINDS.flatMap(kindRoutes),
  ["GET /readyz", ANYONE],
  ["POST /hooks/:name", ANYONE],
  ["GET /apis", ALL_READERS],
  ...["/kubernetes/api/v1", "/kubernetes/apis/:group/:version"].flatMap(kubernetesRoutes),
  ...[
    "version",
    "api",
    "api/v1",
    "apis",
    "apis/:group/:version",
    "openapi/:version",
    "openapi/v3/api/v1",
    "openapi/v3/apis/:group/:version",
  ].map((path) => [`GET /kubernetes/${path}`, ALL_READERS]),
  ...["GET", "POST"].map((method) => [`${method} /kubernetes/api/v1/namespaces`, ALL_READERS]),
  ...["GET", "PATCH", "DELETE"].map((method) => [`${method} /kubernetes/api/v1/namespaces/:namespace`, TEAM_READERS]),
  [`GET ${SCALE}`, TEAM_READERS],
  ...["PUT", "PATCH"].map((method) => [`${method} ${SCALE}`, TEAM_EDITORS, TEAM_READERS]),
  ["GET /events", ALL_READERS],
  ["GET /namespaces/:namespace/events", TEAM_READERS],
  ["POST /apply", ALL_EDITORS, ALL_READERS],
  ["POST /plan", ALL_READERS],
  ["GET /drift", ALL_READERS],
  ["GET /namespaces/:namespace/machines/:name/logs", TEAM_EDITORS],
  ["GET /namespaces/:namespace/machines/:name/console", TEAM_EDITORS],
  ["GET /namespaces/:namespace/machines/:name/ports/:port", TEAM_EDITORS],
  ["GET /sources/:name/history", ALL_READERS],
  ["GET /sources/:name/inventory", ALL_READERS],
  ["POST /sources/:name/plan", ALL_READERS],
  ["POST /sources/:name/sync", ALL_EDITORS],
  ["POST /sources/:name/approve", ADMIN],
  ["POST /sources/:name/rollback", ADMIN],
  ["POST /machinepools/:name/drain", ADMIN],
  ["POST /machinepools/:name/undrain", ADMIN],
  ["POST /alerts/:name/test", ADMIN],
  ["GET /trash", ALL_READERS],
  ["POST /trash/restore", ALL_EDITORS],
  ["POST /trash/purge", ADMIN],
  ["GET /hosts", FLEET_READERS],
  ["POST /hosts/:host/fence", ADMIN],
  ["POST /hosts/:host/knock", ANYONE],
  ["GET /hosts/:host/link", AGENT],
  ["GET /hosts/:host/streams/:stream", AGENT],
  ["GET /audit", ADMIN],
  ["GET /metrics", FLEET_READERS],
  ["GET /backup", ADMIN],
  ["POST /key/rotate", ADMIN],
  ["GET /", ANYONE],
  ["GET /ui/files/:name", ANYONE],
  ["GET /ui/feed", ALL_READERS],
  ["GET /ui/session", ALL_READERS],
  ["GET /line", ALL_READERS],
  ["POST /sessions", ALL_READERS],
  ["DELETE /sessions/own", ALL_READERS],
  ["POST /tickets", ALL_READERS],
  ["POST /tickets/redeem", ANYONE],
  ["GET /tokens", ADMIN],
  ["POST /tokens", ADMIN],
  ["POST /tokens/:name/rotate", ADMIN],
  ["DELETE /tokens/:name", ADMIN],
];

/** Read from the router itself, so that no route can be left out. By their names in ROUTES. */
async function routesServed() {
  const world = await simulate();
  const app = createApi({ ...world.plane, environment: world.environment, store: world.store }, { token: "t" });
  await app.ready();
  const parents = [];
  const lines = app.printRoutes({ commonPrefix: false }).matchAll(/^(.*)── (\S+) \((.+)\)$/gm);
  const routes = [...lines].flatMap(([, indent, part, methods]) => {
    parents.length = (indent.length - 1) / 4;
    parents.push(part);
    return methods.split(", ").map((method) => ({ method, path: parents.join("") }));
  });
  return new Map(routes.map((route) => [`${route.method} ${route.path.replace(`${API_ROOT}/`, "/")}`, route]));
}

let server;
let served;
const tokens = { nobody: undefined, stranger: "drv_unknown" };
beforeAll(async () => {
  [server, served] = await Promise.all([startServer(), routesServed()]);
  const holders = {
    "own agent": ["agent", { host: "x" }],
    "other agent": ["agent", { host: "y" }],
    viewer: ["viewer"],
    "team viewer": ["viewer", { namespaces: ["team"] }],
    "other viewer": ["viewer", { namespaces: ["other"] }],
    editor: ["editor"],
    "team editor": ["editor", { namespaces: ["more", "team"] }],
    "other editor": ["editor", { namespaces: ["other"] }],
    admin: ["admin"],
  };
  for (const [who, terms] of Object.entries(holders))
    tokens[who] = (await holder(server, who.replace(" ", "-"), ...terms)).token;
}, 30_000);

async function admittedTo(method, path) {
  const filled = path.replace(/:host|:port/, "x").replace(":namespace", "team");
  const tries = Object.entries(tokens).map(async ([who, token]) => {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const response = await fetch(server.url + filled.replaceAll(/:\w+/g, "none"), { method, headers });
    // A public route may refuse for reasons of its own, such as a missing signature.
    const text = await response.text();
    return response.status === 403 || (!response.ok && text.includes("a valid token is needed")) ? [] : [who];
  });
  return (await Promise.all(tries)).flat().sort();
}

test("every route has a row, and every row a route", () => {
  expect([...served.keys()].sort()).toEqual([...new Set(ROUTES.map(([name]) => name))].sort());
});

test("each route lets in exactly the roles that its row names", async () => {
  for (const [name, roles, inDryRun = roles] of ROUTES) {
    const { method, path } = served.get(name);
    expect(await admittedTo(method, path), name).toEqual(roles.toSorted());
    if (method !== "GET") expect(await admittedTo(method, `${path}?dryRun=All`), name).toEqual(inDryRun.toSorted());
  }
});
