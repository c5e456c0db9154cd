import { expect, test } from "vitest";
import { asMarkdown, refused } from "../../src/cli/plan/report.ts";
import { Machine, Source } from "../../src/resources/registry.ts";
import { git, makeRepository } from "../support/git.js";
import { startGitea } from "../support/gitea.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";

test("a push to a real Gitea is synced by its webhook, and the outcome is read back as a commit status", async () => {
  const [gitea, server] = await Promise.all([startGitea(), startServer()]);
  await gitea.api("user/repos", { name: "fleet", private: true, default_branch: "main" });
  const url = `${gitea.url}/ops/fleet.git`;
  const { work, commit } = makeRepository(scratch());
  const push = (files, ...refs) => {
    const revision = files && commit(files);
    git(work, "push", url.replace("://", `://ops:${gitea.token}@`), "HEAD", ...refs);
    return revision;
  };
  const statusOf = (revision, state) =>
    until(async () => {
      const { statuses } = JSON.parse(await gitea.api(`repos/ops/fleet/commits/${revision}/status`));
      return statuses.find(({ status }) => status === state);
    }, 60_000);

  const first = push({ "base.yaml": [machineClass(), pool()] });
  const stringData = { password: gitea.token, token: gitea.token, webhookSecret: "shared words" };
  const secret = { secret: "gitea" };
  // With a day between polls, only the webhook can bring a push in.
  const spec = {
    url,
    interval: "24h",
    trusted: true,
    credentials: secret,
    webhook: secret,
    commitStatus: { forge: "gitea", ...secret },
  };
  await server.client.apply([manifest("Secret", "gitea", { stringData }), manifest("Source", "fleet", spec)]);
  await statusOf(first, "success");
  const config = { url: `${server.url}/hooks/fleet`, content_type: "json", secret: stringData.webhookSecret };
  await gitea.api("repos/ops/fleet/hooks", { type: "gitea", active: true, events: ["push"], config });

  const applied = push({ "web.yaml": [machine()] });
  expect(await statusOf(applied, "success")).toMatchObject({
    context: "drover/fleet",
    description: `${applied.slice(0, 12)} is in force`,
  });
  await until(async () => (await server.client.get(Machine, { name: "web-1" })).status.state === "Running");

  expect((await statusOf(push({ "web.yaml": "kind: [" }), "failure")).description).toContain("is refused: web.yaml:1:");
  const held = push({ "web.yaml": null, "base.yaml": "" });
  expect((await statusOf(held, "pending")).description).toContain("held for drover approve");
  await server.drover(["approve", "--yes"]);
  await statusOf(held, "success");

  git(work, "tag", "--message", "Release", "v1.0.0", first);
  push(undefined, "v1.0.0");
  await server.client.patch(Source, { name: "fleet" }, { spec: { tagRange: "1.x" } });
  expect((await server.client.sync("fleet")).status).toMatchObject({ revision: first, tag: "v1.0.0" });
  git(work, "tag", "v1.1.0", applied);
  push(undefined, "v1.1.0");
  await until(async () => (await server.client.get(Source, { name: "fleet" })).status.tag === "v1.1.0", 60_000);

  const render = (text) => gitea.api("markdown", { Mode: "comment", Context: "ops/fleet", Text: text });
  const text = "\n```\n@ops [here](/ops)";
  expect(await render("@ops")).toContain("<a ");
  expect(await render(asMarkdown({ ...refused([text]), basis: "Planned." }))).not.toMatch(/<a [^>]*href="[^#]/);
});
