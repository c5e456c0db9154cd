// The real, built server and the template, against the fake over loopback.
import { readFileSync, writeFileSync } from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { drover, scratch, startServer, until } from "../support/server.js";
import { ACCOUNT, FakeHuawei } from "./fake/cloud.js";
import { forTheFake } from "./world.js";

const { accessKey, secretKey } = ACCOUNT;

test("the template comes up in the fake, a guest's readiness is checked at its public address, and all of it goes", async () => {
  const cloud = new FakeHuawei({ stepMs: 0, listLagMs: 0 });
  const { endpoint, close } = await cloud.listen();
  onTestFinished(close);
  const folder = scratch();
  await drover(["init", "huawei", folder]);
  const edit = (name, change) =>
    writeFileSync(path.join(folder, name), change(readFileSync(path.join(folder, name), "utf8")));
  edit("infrastructure.yaml", (text) => forTheFake(text, endpoint));
  edit("machines.yaml", (text) => text.replace("# publicIp", "publicIp"));
  const server = await startServer({ args: ["--log-level", "debug"] });
  const said = [];
  const run = async (line, input) => {
    const { code, stdout, stderr } = await server.drover(line.split(" "), { input });
    expect({ line, code, stderr }).toMatchObject({ code: 0 });
    said.push(stdout, stderr);
    return stdout;
  };
  const [, secret] = /^echo "(.*)" \| drover apply -f -$/m.exec(
    readFileSync("templates/huawei/next-steps.txt", "utf8"),
  );
  await run("apply -f -", secret.replace("$HUAWEI_ACCESS_KEY", accessKey).replace("$HUAWEI_SECRET_KEY", secretKey));
  await run(`apply -f ${folder} --wait`);
  await until(() => cloud.inventory().member);
  expect(await run("get clusters")).toContain(`${cloud.inventory().balancer[0].vip_address}:80`);

  const address = cloud.inventory().eip.find(({ port_id }) => port_id).public_ip_address;
  const guest = net.createServer((socket) => socket.destroy());
  onTestFinished(() => guest.close());
  await new Promise((resolve) => guest.listen(0, address, resolve));
  const checked = new Promise((resolve) => guest.once("connection", resolve));
  edit("machines.yaml", (text) => `${text}  readiness: { tcp: { port: ${guest.address().port} } }\n`);
  await Promise.all([run(`apply -f ${folder} --wait`), checked]);

  await run(`delete machines,machinepools,clusters --all --wait`);
  expect(cloud.inventory()).toEqual({});
  await run("events");
  expect([...said, ...server.log].join("\n")).not.toMatch(new RegExp(`${accessKey}|${secretKey}`));
});
