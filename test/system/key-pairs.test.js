import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { manifest } from "../support/manifests.js";
import { scratch } from "../support/server.js";
import { simulate } from "../support/simulation.js";

test.each(["ed25519", "ecdsa", "rsa"])(
  "a KeyPair shows the fingerprint that ssh-keygen gives an %s key, and refuses its private half",
  async (type) => {
    const file = path.join(scratch(), "key");
    execFileSync("ssh-keygen", ["-q", "-t", type, "-N", "", "-f", file]);
    const world = await simulate();
    await world.apply(manifest("KeyPair", "me", { publicKey: readFileSync(`${file}.pub`, "utf8") }));
    expect(world.get("KeyPair", "me").status.fingerprint).toBe(
      execFileSync("ssh-keygen", ["-lf", file], { encoding: "utf8" }).split(" ")[1],
    );
    expect(() => manifest("KeyPair", "me", { publicKey: readFileSync(file, "utf8") })).toThrow("OpenSSH public key");
  },
);
