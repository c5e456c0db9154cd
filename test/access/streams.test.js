// The real API on the simulation, with a fake console that echoes, since a simulated guest has none.
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { createApi } from "../../src/api/app.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { accessClient, holder } from "../support/access.js";
import { machine } from "../support/manifests.js";
import { simulate } from "../support/simulation.js";

test("a console is on the record before it opens, and ends when its token is revoked", async () => {
  const world = await simulate();
  await world.apply(machine());
  const environment = { ...world.environment, clock: systemClock };
  const link = { openStream: async () => new PassThrough() };
  const app = createApi({ ...world.plane, environment, store: world.store, link }, { token: "admin" });
  onTestFinished(() => app.close());
  const server = { token: "admin", url: await app.listen({ host: "127.0.0.1", port: 0 }) };
  const { client } = await world.run(holder(server, "dev", "editor"));

  const serial = await world.run(client.console({ name: "web-1" }));
  serial.write("hello");
  expect(String(await once(serial, "data"))).toBe("hello");
  const { items } = await accessClient(server).audit({ action: "console" });
  expect(items).toMatchObject([{ by: "token dev from 127.0.0.1", object: "Machine/default/web-1" }]);
  const rest = text(serial);
  await world.run(accessClient(server).revokeToken("dev"));
  expect(await rest).toBe("");
});
