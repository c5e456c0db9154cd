// Requests shaped as each forge documents them. test/system/gitea.test.js has a real one.
import { createHmac } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { beforeAll, expect, test } from "vitest";
import { Source } from "../../src/resources/registry.ts";
import { git, makeRepository } from "../support/git.js";
import { machine, manifest } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";

const SECRET = "shared words";
const BODY = '{ "ref":  "refs/heads/main", "after": "not even a hash" }';
const sign = (secret, body = BODY) => createHmac("sha256", secret).update(body).digest("hex");
let server;
let repository;

function deliver(name, headers, body = BODY) {
  return fetch(`${server.url}/hooks/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body,
  });
}

beforeAll(async () => {
  const folder = scratch();
  repository = makeRepository(folder);
  repository.push({ "web.yaml": [machine()] });
  // Reached as if over SSH, so that no watch on the folder notices a push.
  const env = { GIT_SSH_COMMAND: `sh -c 'for last; do :; done; eval "$last"' sh`, GIT_SSH_VARIANT: "ssh" };
  server = await startServer({ env });
  const source = (name, webhook) =>
    manifest("Source", name, { url: `localhost:${repository.bare}`, interval: "1h", webhook });
  await server.client.apply([
    manifest("Secret", "hook", { stringData: { webhookSecret: `${SECRET}\n` } }),
    manifest("Secret", "blank", { stringData: { webhookSecret: "" } }),
    source("fleet", { secret: "hook" }),
  ]);
  await server.client.sync("fleet");
  await server.client.apply([source("blank", { secret: "blank" }), source("deaf")]);
}, 30_000);

test.each([
  ["GitHub", { "x-hub-signature-256": `sha256=${sign(SECRET)}` }],
  [
    "GitHub, as a form",
    { "x-hub-signature-256": `sha256=${sign(SECRET)}`, "content-type": "application/x-www-form-urlencoded" },
  ],
  ["GitLab", { "x-gitlab-token": SECRET }],
  ["Gitea", { "x-gitea-signature": sign(SECRET) }],
  ["Forgejo", { "x-forgejo-signature": sign(SECRET) }],
])("a webhook as from %s makes the source look, whatever its payload says", async (_, headers) => {
  const revision = repository.push();
  expect((await deliver("fleet", headers)).status).toBe(202);
  await until(async () => (await server.client.get(Source, { name: "fleet" })).status.revision === revision);
});

test("anything else is refused in the same words, and triggers nothing", async () => {
  const inForce = git(repository.work, "rev-parse", "HEAD");
  repository.push();
  const answers = await Promise.all([
    deliver("fleet", {}),
    deliver("fleet", { "x-gitlab-token": "wrong" }),
    deliver("fleet", { "x-gitea-signature": "" }),
    deliver("fleet", { "x-hub-signature-256": `sha256=${sign(SECRET)}` }, `${BODY} `),
    deliver("blank", { "x-gitlab-token": "", "x-gitea-signature": sign("") }),
    deliver("deaf", { "x-gitlab-token": SECRET }),
    deliver("absent", { "x-gitlab-token": SECRET }),
  ]);
  const texts = await Promise.all(answers.map(async (answer) => `${answer.status} ${await answer.text()}`));
  expect([...new Set(texts)]).toEqual([expect.stringMatching(/^401 /)]);
  await server.client.sync("deaf");
  expect((await server.client.get(Source, { name: "fleet" })).status.revision).toBe(inForce);
});

test("a large push is taken, and a body over the limit is refused unread", async () => {
  const body = "x".repeat(5 * 2 ** 20);
  expect((await deliver("fleet", { "x-gitea-signature": sign(SECRET, body) }, body)).status).toBe(202);
  const request = http.request(`${server.url}/hooks/fleet`, {
    method: "POST",
    headers: { "content-type": "application/json", "content-length": 26 * 2 ** 20 },
  });
  request.flushHeaders();
  expect((await once(request, "response"))[0].statusCode).toBe(413);
  request.on("error", () => {}).destroy();
});
