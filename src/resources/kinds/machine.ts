import * as z from "zod";
import { readyColumns } from "../columns.ts";
import {
  bytes,
  duration,
  exactlyOne,
  field,
  labelKey,
  labels,
  labelValue,
  namedList,
  objectName,
  reference,
  secretKey,
  shortName,
  word,
} from "../field.ts";
import { defineKind, type FieldProblem } from "../kind.ts";
import { conditionOf } from "../object.ts";
import { MIB } from "../quantity.ts";
import { readinessCheck } from "../readiness.ts";
import { imageName } from "./image.ts";
import { taintEffect } from "./machine-pool.ts";
import { interfaceSpec } from "./network-interface.ts";
import { checkGrowth, volumeClass, volumeImage, volumeSize } from "./volume.ts";

const toleration = z
  .strictObject({
    key: field(z.union([z.literal(""), labelKey]).default(""), "Taint key to match. Empty matches every key."),
    operator: field(word("Equal", "Exists").default("Equal"), "Equal compares the value; Exists ignores it."),
    value: field(labelValue.default(""), "Taint value to match."),
    effect: field(word("", ...taintEffect).default(""), "Taint effect to match. Empty matches every effect."),
  })
  .refine(({ operator, value }) => operator === "Equal" || value === "", {
    path: ["value"],
    message: "must be empty with the operator Exists",
  });

const spread = z.strictObject({
  label: field(labelKey, "The pool label, such as zone."),
  group: field(
    objectName.optional(),
    "Machines of the namespace that name the same group and label are spread together. Without it, a set's members form a group, and so do all other machines.",
  ),
  mode: field(
    word("Hard", "Soft").default("Hard"),
    "When the emptiest values of the label have no room, Hard waits and Soft takes the next best.",
  ),
});

const attachmentLabels = field(labels.optional(), "Labels of the object that ephemeral makes.");
const LABELS_NEED_EPHEMERAL: [(item: { labels?: object; ephemeral?: object }) => boolean, object] = [
  (item) => !item.labels || item.ephemeral !== undefined,
  { path: ["labels"], message: "needs ephemeral" },
];

const volume = z
  .strictObject({
    name: field(shortName, "Name within the machine. The guest sees its first 20 characters as the disk's serial."),
    ephemeral: field(
      z.strictObject({ size: volumeSize, class: volumeClass, image: volumeImage({}) }).optional(),
      "Makes a Volume named MACHINE-NAME that goes with the machine.",
    ),
    labels: attachmentLabels,
    volume: field(objectName.optional(), "A standalone Volume, which outlives the machine.", { refers: "Volume" }),
  })
  .refine(...exactlyOne("ephemeral", "volume"))
  .refine(...LABELS_NEED_EPHEMERAL);

const networkInterface = z
  .strictObject({
    name: field(shortName, "Name within the machine."),
    ephemeral: field(
      interfaceSpec({}).optional(),
      "Makes a NetworkInterface named MACHINE-NAME that goes with the machine. A change replaces the interface.",
    ),
    labels: attachmentLabels,
    networkInterface: field(objectName.optional(), "A standalone NetworkInterface, which outlives the machine.", {
      refers: "NetworkInterface",
    }),
  })
  .refine(...exactlyOne("ephemeral", "networkInterface"))
  .refine(...LABELS_NEED_EPHEMERAL);

type Disks = { image?: string; volumes: Array<z.output<typeof volume>> };

/** The ephemeral volume that the machine boots, which stands in for a boot disk. */
function rootVolumeOf({ image, volumes: [first] }: Disks): Disks["volumes"][number] | undefined {
  return image === undefined && first?.ephemeral?.image !== undefined ? first : undefined;
}

function checkImages(before: Disks, after: Disks): FieldProblem[] {
  const root = rootVolumeOf(before);
  if (root && !rootVolumeOf(after))
    return [{ path: ["volumes", 0], message: `must stay ${root.name}, which the machine boots from` }];
  return after.volumes.flatMap(({ name, ephemeral }, index) => {
    const old = before.volumes.find((each) => each.name === name)?.ephemeral;
    if (!old || !ephemeral || old.image === ephemeral.image) return [];
    return { path: ["volumes", index, "ephemeral", "image"], message: "cannot change; give the volume another name" };
  });
}

export const hardware = z.object({
  machineType: field(z.string(), "Versioned machine type."),
  cpuModel: field(z.string(), "CPU model."),
  accelerator: field(z.string(), "kvm or tcg."),
  slots: field(z.record(z.string(), z.number()), "PCI slot of each device."),
});

export const Machine = defineKind({
  kind: "Machine",
  plural: "machines",
  shortNames: ["vm", "vms"],
  namespaced: true,
  description: "A virtual machine.",
  spec: z
    .strictObject({
      class: reference("MachineClass", "Class that sets CPU and memory. Disks are kept when it changes.", {
        change: "restart",
      }),
      image: field(
        imageName.optional(),
        "Image to boot. Without one, the machine boots its first volume if that has an image, and otherwise needs a simulated pool.",
        {
          refers: "Image",
          change: "immutable",
        },
      ),
      bootDiskSize: field(bytes(MIB).optional(), "Grows the boot disk beyond the image's own size. Never shrinks."),
      power: field(word("On", "Off").default("On"), "A machine that is off keeps its place, disks and addresses."),
      pool: field(objectName.optional(), "The one pool to use. Read at placement.", { refers: "MachinePool" }),
      poolSelector: field(labels.default({}), "Labels that a pool must have. Read at placement."),
      tolerations: field(z.array(toleration).max(64).default([]), "Pool taints that this machine accepts."),
      spread: field(spread.optional(), "Spreads a group of machines evenly over a pool label. Read at placement."),
      volumes: field(namedList(volume, 16, "volume"), "Disks besides the boot disk. Plugged and unplugged live.", {
        listKey: "name",
      }),
      networkInterfaces: field(
        namedList(networkInterface, 8, "networkInterface"),
        "Network interfaces. Plugged and unplugged live.",
        {
          listKey: "name",
        },
      ),
      hostname: field(
        objectName.max(63).optional(),
        "The guest's host name, from its first boot. Without it, the machine's name.",
      ),
      keyPairs: field(
        z.array(reference("KeyPair", "Name of a KeyPair.")).max(64).default([]),
        "SSH keys to authorize at first boot.",
      ),
      userData: field(
        z
          .string()
          .max(256 * 1024)
          .optional(),
        "cloud-init user data or an Ignition config.",
        {
          sensitive: true,
        },
      ),
      userDataFrom: field(secretKey.optional(), "Takes the user data from a Secret."),
      readiness: field(
        readinessCheck.optional(),
        "A check that the running guest must pass for the machine to be Ready.",
      ),
      shutdownTimeout: field(
        duration(0).prefault("60s"),
        "How long the guest may take to shut down before it is forced off.",
      ),
      disposable: field(z.boolean().default(false), "The machine's disks may be thrown away without asking."),
      protect: field(z.boolean().default(false), "Refuses deletion and replacement by anyone."),
    })
    .refine((spec) => spec.userData === undefined || spec.userDataFrom === undefined, {
      path: ["userDataFrom"],
      message: "cannot be set together with userData",
    }),
  status: z.object({
    state: field(
      z.enum(["Pending", "Starting", "Running", "Stopped", "Moving", "Terminating", "Unknown"]).default("Pending"),
      "Where the machine is in its life.",
    ),
    pool: field(z.string().optional(), "Pool that the machine is placed on."),
    driver: field(z.string().optional(), "Driver of that pool. A simulated machine runs nothing."),
    networkInterfaces: field(
      z
        .array(
          z.object({
            name: field(z.string(), "Name within the machine."),
            ip: field(z.string(), "IPv4 address."),
            mac: field(z.string(), "MAC address."),
            publicIp: field(z.string().optional(), "The public address that a cloud has bound to it."),
          }),
        )
        .optional(),
      "The address of each interface.",
    ),
    restarts: field(z.number().optional(), "How often the guest died and was started again."),
    hardware: field(hardware.optional(), "Virtual hardware, fixed when first chosen."),
  }),
  columns: (machine) => ({
    State: machine.status.state,
    Pool: machine.status.driver === "simulated" ? `${machine.status.pool} (simulated)` : machine.status.pool,
    Class: machine.spec.class,
    Addresses: machine.status.networkInterfaces?.map(({ ip }) => ip).join(","),
    Message:
      readyColumns(machine).Message ?? (conditionOf(machine, "Evicting") && conditionOf(machine, "Ready")?.message),
  }),
  replacedBy(before, after): string[][] {
    const [old, root] = [rootVolumeOf(before), rootVolumeOf(after)];
    const isSame = old?.name === root?.name && old?.ephemeral?.image === root?.ephemeral?.image;
    return root && !isSame ? [["volumes", root.name, "ephemeral", "image"]] : [];
  },
  checkChange: (before, after): FieldProblem[] => [
    ...checkImages(before, after),
    ...checkGrowth(["bootDiskSize"], before.bootDiskSize, after.bootDiskSize),
    ...after.volumes.flatMap(({ name, ephemeral }, index) =>
      checkGrowth(
        ["volumes", index, "ephemeral", "size"],
        before.volumes.find((old) => old.name === name)?.ephemeral?.size,
        ephemeral?.size,
      ),
    ),
  ],
});

/** Of the Volume or NetworkInterface that is made for an item marked `ephemeral`. */
export function ephemeralName(machine: string, item: string): string {
  return `${machine}-${item}`;
}
