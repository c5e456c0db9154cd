import { expect, test } from "vitest";
import { Client } from "../../src/client/client.ts";
import { follow } from "../../src/client/follow.ts";
import { ApiError } from "../../src/resources/api.ts";
import { Machine } from "../../src/resources/registry.ts";
import { fakeServer, listOf, storedMachine } from "./fake-server.js";

async function clientOf(answer) {
  return new Client({ server: (await fakeServer(answer)).url, token: "t" });
}

function refuse(response, reason) {
  const status = new ApiError(reason, "refused").toStatus();
  response.statusCode = status.code;
  return status;
}

test.each([
  ["HTML", "text/html", "<h1>Not found</h1>"],
  ["other JSON", "application/json", "{}"],
  ["broken JSON", "application/json", "not found"],
])("a proxy's 404 in %s does not pass for a missing object", async (_, type, body) => {
  const client = await clientOf((_url, response) => void response.writeHead(404, { "content-type": type }).end(body));
  await expect(client.find(Machine, { name: "a" })).rejects.toThrow("answered 404, and not as drover would");
});

test("a success that is not JSON names the server", async () => {
  const client = await clientOf((_url, response) => void response.end("<html>"));
  await expect(client.list(Machine)).rejects.toThrow(/127.0.0.1.* not as drover would/);
});

test("a name or namespace cannot lead to another path", async () => {
  const paths = [];
  const client = await clientOf((url) => paths.push(url.pathname) && storedMachine("a"));
  await client.get(Machine, { name: "../secrets/x?y" });
  await expect(async () => client.delete(Machine, { name: ".." })).rejects.toThrow("is not a name");
  await expect(async () => client.list(Machine, { namespace: ".." })).rejects.toThrow("is not a name");
  await expect(async () => client.list(Machine, { namespace: "" })).rejects.toThrow("is not a name");
  expect(paths).toEqual(["/apis/drover/v1/namespaces/default/machines/..%2Fsecrets%2Fx%3Fy"]);
});

test("a watch keeps text with Unicode line separators in one event", async () => {
  const object = storedMachine("a", { pool: "x\u2028y\u2029z" });
  const client = await clientOf(
    (_url, response) => void response.end(`${JSON.stringify({ type: "ADDED", object })}\n`),
  );
  expect((await client.watch(Machine).next()).value.object).toEqual(object);
});

test.each([
  ["expires", (response) => refuse(response, "Expired")],
  ["ends", (response) => void response.end()],
  ["is cut in the middle of a line", (response) => void response.write('{"type":', () => response.destroy())],
])("follow lists again when the watch %s, and reports what it missed", async (_, endWatch) => {
  const [kept, gone, added] = ["kept", "gone", "added"].map((name) => storedMachine(name));
  const lists = [listOf([kept, gone]), listOf([kept, added])];
  const client = await clientOf((url, response) =>
    url.searchParams.has("watch") ? endWatch(response) : lists.shift(),
  );
  const followed = follow(client, Machine);
  await followed.next();
  const { objects, changed } = (await followed.next()).value;
  expect(changed).toEqual(["default/gone", "default/added"]);
  expect([...objects.values()]).toEqual([kept, added]);
});

test("follow gives up when the server refuses it", async () => {
  const client = await clientOf((url, response) =>
    url.searchParams.has("watch") ? refuse(response, "Unauthorized") : listOf([]),
  );
  const followed = follow(client, Machine);
  await followed.next();
  await expect(followed.next()).rejects.toMatchObject({ reason: "Unauthorized" });
});

test.each(["list", "watch"])("follow can be aborted while the %s says nothing", async (silent) => {
  const client = await clientOf((url, response) => {
    if (url.searchParams.has("watch")) response.flushHeaders();
    else if (silent === "watch") return listOf([]);
  });
  const drain = async () => {
    for await (const _ of follow(client, Machine, { signal: AbortSignal.timeout(200) }));
  };
  await expect(drain()).rejects.toMatchObject({ name: "TimeoutError" });
});
