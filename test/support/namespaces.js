// Computers on a LAN, as network namespaces inside a user namespace. They need no root and touch no real interface.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { text } from "node:stream/consumers";

/** The nth name gets 192.0.2.n. `close` ends the namespaces once the processes in them have gone. */
export async function makeLan(names) {
  // Guests on different computers meet through tap devices, and without those the tests would only time out.
  await fs.promises.access("/dev/net/tun", fs.constants.R_OK | fs.constants.W_OK).catch((cause) => {
    throw new Error("this test needs to read and write /dev/net/tun, which most systems allow everyone", { cause });
  });
  const script = "mount -t tmpfs run /run && echo made && exec cat";
  const holder = spawn("unshare", ["--map-root-user", "--net", "--mount", "sh", "-c", script]);
  const made = await Promise.race([once(holder.stdout, "data"), text(holder.stderr)]);
  if (typeof made === "string") throw new Error(`this test needs root or user namespaces: ${made}`);
  const inside = ["nsenter", "--target", `${holder.pid}`, "--user", "--net", "--mount", "--preserve-credentials"];
  const ip = (words) => execFileSync(inside[0], [...inside.slice(1), "ip", ...words.split(" ")]);
  const addressOf = (name) => `192.0.2.${names.indexOf(name) + 1}`;
  ip("link add switch up type bridge");
  for (const name of names) {
    ip(`netns add ${name}`);
    ip(`link add to-${name} up master switch type veth peer name eth0 netns ${name}`);
    ip(`-n ${name} addr add ${addressOf(name)}/24 dev eth0`);
    for (const link of ["lo", "eth0"]) ip(`-n ${name} link set ${link} up`);
  }
  return {
    addressOf,
    /** Goes before a command to run it on that computer. */
    within: (name) => [...inside, "ip", "netns", "exec", name],
    /** Packets vanish, and neither end is told. */
    cut: (name) => void ip(`link set to-${name} nomaster`),
    heal: (name) => void ip(`link set to-${name} master switch`),
    close: () => void holder.stdin.end(),
  };
}
