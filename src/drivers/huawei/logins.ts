// How keys and user data reach a guest. A server takes one key pair, so any further keys ride in the user data.

import type { BootSpec } from "../../resources/vm.ts";
import { digestOf } from "../../runtime/digest.ts";
import { Refused } from "../driver.ts";
import { unlessGone } from "./errors.ts";
import { readAll } from "./paging.ts";
import type { Site } from "./site.ts";

const LONGEST_USER_DATA_BYTES = 32 * 1024;
const PATH = "/v2.1/{p}/os-keypairs";

/** In base64. */
export function userDataFor({ userData, publicKeys: [, ...further] }: BootSpec): string | undefined {
  // cloud-init does not recognize what follows a byte order mark.
  let text = userData?.replace(/^\uFEFF/, "") ?? "";
  if (further.length > 0) {
    if (/^\s*(\{|Content-Type:|MIME-Version:|#cloud-config-archive)/i.test(text))
      throw new Refused("a server takes one key pair, and further keys cannot be added to user data of this format");
    const keys = { ssh_authorized_keys: further, merge_how: "list(append)+dict(no_replace,recurse_list)+str()" };
    const parts = [text, `#cloud-config\n${JSON.stringify(keys)}\n`].filter(Boolean).map((content) => ({ content }));
    text = `#cloud-config-archive\n${JSON.stringify(parts)}\n`;
  }
  if (Buffer.byteLength(text) > LONGEST_USER_DATA_BYTES) throw new Refused("its user data is over the cloud's 32 KiB");
  return text ? Buffer.from(text).toString("base64") : undefined;
}

export class KeyPairs {
  readonly #site: Site;
  /** By name, the key pairs that have been asked for since the last sweep. */
  readonly #asked = new Map<string, Promise<string>>();

  constructor(site: Site) {
    this.#site = site;
  }

  /** Resolves to the name. It follows from the key, so the cloud refuses a second one. */
  ensure(publicKey: string): Promise<string> {
    const name = this.#site.nameFor(`key-${digestOf(publicKey)}`);
    const asked = this.#asked.get(name) ?? this.#import(name, publicKey);
    this.#asked.set(name, asked);
    asked.catch(() => this.#asked.delete(name));
    return asked;
  }

  /** Removes those that no server has, and that none has asked for since the last sweep. */
  async sweep(): Promise<void> {
    const used = new Set(this.#asked.keys());
    this.#asked.clear();
    for (const { key_name = "" } of await this.#site.collection("server").whole()) used.add(key_name);
    await this.remove((name) => !used.has(name) && !this.#asked.has(name));
  }

  async remove(isSpare: (name: string) => boolean): Promise<void> {
    const names = new Set([...(await this.#names()), ...this.#asked.keys()]);
    for (const name of names)
      if (isSpare(name))
        await this.#site.client.call({ service: "ecs", route: `DELETE ${PATH}/{id}`, ids: [name] }).catch(unlessGone);
  }

  async #names(): Promise<string[]> {
    const site = this.#site;
    const call = { service: "ecs", route: `GET ${PATH}`, many: "keypairs", paging: "none" } as const;
    const listed = await readAll<{ id: string; keypair: { name: string } }>(site.client, call);
    return listed.map(({ keypair }) => keypair.name).filter((name) => site.roleOf({ id: name, name }) !== undefined);
  }

  async #import(name: string, public_key: string): Promise<string> {
    if (!(await this.#names()).includes(name))
      await this.#site.client.call({ service: "ecs", route: `POST ${PATH}`, body: { keypair: { name, public_key } } });
    return name;
  }
}
