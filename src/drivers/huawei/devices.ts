// Plugs disks and interfaces into a server and out of it, whether or not it runs.
import type { DiskSpec, NicSpec } from "../../resources/vm.ts";
import type { Plugged } from "../driver.ts";
import type { Layout } from "./layout.ts";
import type { Item, Server } from "./model.ts";
import { ensureAddress, ensureBound, ensurePort, networkOf } from "./ports.ts";
import { addressesOf, portAt } from "./server-record.ts";
import { attachedTo, type Found, type Servers } from "./servers.ts";
import type { Site } from "./site.ts";
import { diskIdOf, type Volumes } from "./volumes.ts";

const SERVER = "/v1/{p}/cloudservers/{id}";

const has = (server: Server, volume: Item): boolean => attachedTo(server).some(({ id }) => id === volume.id);

export class Devices {
  readonly #site: Site;
  readonly #layout: Layout;
  readonly #servers: Servers;
  readonly #volumes: Volumes;

  constructor(site: Site, layout: Layout, servers: Servers, volumes: Volumes) {
    this.#site = site;
    this.#layout = layout;
    this.#servers = servers;
    this.#volumes = volumes;
  }

  /** What someone else has plugged in is left out, and so left alone. */
  async of({ server, record }: Found): Promise<Plugged> {
    const hasDataDisks = attachedTo(server).some(({ bootIndex }) => bootIndex !== "0");
    const volumes = hasDataDisks ? await this.#volumes.all.seen() : [];
    const addresses = addressesOf(server, record);
    return {
      disks: volumes
        .filter((volume) => has(server, volume))
        .map(diskIdOf)
        .flatMap((id) => record.disks.find((disk) => disk.id === id) ?? (record.rebuilt ? [] : { id, device: "" })),
      nics: record.nics.flatMap((nic) => {
        const address = addresses.find(({ ip }) => ip === nic.ip);
        return !address ? [] : address.publicIp ? nic : { ...nic, publicIp: undefined };
      }),
    };
  }

  async attachDisk(vmId: string, { id, device, name }: DiskSpec): Promise<void> {
    const found = await this.#servers.get(vmId);
    const { server, record } = found;
    const volume = await this.#volumes.find(id);
    if (!volume) throw new Error(`there is no disk ${id}`);
    if (!record.disks.some((disk) => disk.id === id && disk.device === device)) {
      const others = (await this.of(found)).disks.filter((disk) => disk.id !== id);
      await this.#servers.note(found, { disks: [...others, { id, device }] });
    }
    if (has(server, volume)) return;
    const body = { volumeAttachment: { volumeId: volume.id } };
    await this.#servers.change(
      server,
      `POST ${SERVER}/attachvolume`,
      body,
      (each) => has(each, volume),
      `attaching ${name}`,
    );
  }

  async detachDisk(vmId: string, diskId: string): Promise<void> {
    const { server } = await this.#servers.get(vmId);
    const volume = await this.#volumes.find(diskId);
    if (!volume || !has(server, volume)) return;
    const route = `DELETE ${SERVER}/detachvolume/{id}`;
    await this.#servers.change(server, route, undefined, (each) => !has(each, volume), "detaching a volume", [
      volume.id,
    ]);
  }

  async attachNic(vmId: string, nic: NicSpec): Promise<void> {
    const found = await this.#servers.get(vmId);
    const { server, record } = found;
    const { nics } = await this.of(found);
    const isOther = ({ device }: NicSpec): boolean => device !== nic.device;
    const { namespace } = record.tags;
    const port = await ensurePort(this.#site, namespace, nic, await this.#layout.segment(networkOf(namespace, nic)));
    const eip = await ensureAddress(this.#site, namespace, nic);
    if (eip) await ensureBound(this.#site, eip, port);
    const noted = nics.every(isOther) ? [...nics, nic] : record.nics.map((each) => (isOther(each) ? each : nic));
    await this.#servers.note(found, { nics: noted });
    const isPlugged = (each: Server): boolean => portAt(each, nic.ip) !== undefined;
    if (!isPlugged(server))
      await this.#servers.change(
        server,
        `POST ${SERVER}/nics`,
        { nics: [{ port_id: port.id }] },
        isPlugged,
        `adding ${nic.device}`,
      );
    const isPublic = (each?: Server): boolean =>
      !each || addressesOf(each, { ...record, nics: noted }).some(({ ip, publicIp }) => ip === nic.ip && publicIp);
    if (nic.publicIp) await this.#servers.all.until(server.id, isPublic, "showing the server's public address");
  }

  async detachNic(vmId: string, device: string): Promise<void> {
    const { server, record } = await this.#servers.get(vmId);
    const nic = record.nics.find((each) => each.device === device);
    const port = nic && portAt(server, nic.ip);
    if (!nic || !port) return;
    if (device === record.primary)
      throw new Error(
        `${device} is the server's first interface, which the cloud cannot unplug; declare it as before, or make the machine anew`,
      );
    const isGone = (each: Server): boolean => portAt(each, nic.ip) === undefined;
    await this.#servers.change(
      server,
      `POST ${SERVER}/nics/delete`,
      { nics: [{ id: port }] },
      isGone,
      `removing ${device}`,
    );
  }
}
