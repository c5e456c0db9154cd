// A TCP proxy on loopback, between a server and its database, that can drop or swallow connections.
import { once } from "node:events";
import net from "node:net";
import { onTestFinished } from "vitest";

/** `url` of the result is the database's, by way of the proxy. */
export async function proxyTo(databaseUrl) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  const sockets = new Set();
  let trap;
  let swallowing = false;
  const server = net.createServer((near) => {
    const far = net.connect(port, "127.0.0.1");
    let dropsReply = false;
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket.setNoDelay().on("error", () => {}));
      socket.on("close", () => swallowing || other.destroy());
    }
    near.on("data", (bytes) => {
      const when = trap && bytes.includes(trap.text) && trap.when;
      if (when) trap = undefined;
      dropsReply ||= when === "after";
      if (when === "before") near.destroy();
      else if (!swallowing) far.write(bytes);
    });
    far.on("data", (bytes) => {
      if (dropsReply) near.destroy();
      else if (!swallowing) near.write(bytes);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.port = server.address().port;
  const dropAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => dropAll(server.close()));
  return {
    url: url.href,
    /** Drops the connection that next sends this text, "before" the database has it or "after" it has answered. */
    dropAt(text, when) {
      trap = { text, when };
    },
    /** From now on nothing passes and nothing is closed, as on a network that has failed. */
    swallow() {
      swallowing = true;
    },
    heal() {
      swallowing = false;
      dropAll();
    },
  };
}
