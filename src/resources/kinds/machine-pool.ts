import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { bytes, cores, field, labelKey, labelValue, objectName, shortName, word } from "../field.ts";
import { defineKind } from "../kind.ts";
import { conditionOf } from "../object.ts";
import { CLOUD_DRIVER, cloudName } from "./cluster.ts";
import { architecture, extendedResources } from "./machine-class.ts";

/** The driver whose guests run on a host itself, from its image files and on its networks. */
export const QEMU_DRIVER = "qemu";

export const taintEffect = ["NoSchedule", "NoExecute"] as const;

const taint = z.strictObject({
  key: field(labelKey, "What the taint is about."),
  value: field(labelValue.default(""), "Detail that a toleration may compare."),
  effect: field(word(...taintEffect), "Either one keeps new machines away unless they tolerate the taint."),
});

const amounts = z.object({
  cpu: field(z.number(), "Cores."),
  memory: field(z.string(), "Memory."),
  disk: field(z.string().optional(), "Declared size of volumes and boot disks."),
  machines: field(z.number(), "Machines."),
  extended: field(z.record(z.string(), z.number()).optional(), "Extended resources."),
});

const room = z.object({
  capacity: field(amounts.partial().optional(), "The most that machines may hold. What is absent has no cap."),
  fits: field(
    z.record(z.string(), z.number()).optional(),
    "How many more machines of each class fit, volumes aside. A class that is absent has no cap.",
  ),
});

export const DISK_PRESSURE = "DiskPressure";
const CLASSES_SHOWN = 4;

function usedOf(used: string | number | undefined, most: string | number | undefined): string {
  return most === undefined ? `${used ?? 0}` : `${used ?? 0}/${most}`;
}

type Counters = z.output<typeof room> & { resources?: z.output<typeof room>["capacity"] };

export function counterCells({ resources: used, capacity, fits = {} }: Counters): Record<string, string | undefined> {
  const [held, offered] = [used, capacity].map((each) => new Map(Object.entries(each?.extended ?? {})));
  const extended = new Set([...(offered?.keys() ?? []), ...(held?.keys() ?? [])]);
  const classes = Object.entries(fits).map(([name, count]) => `${name}=${count}`);
  return {
    Machines: usedOf(used?.machines, capacity?.machines),
    CPU: usedOf(used?.cpu, capacity?.cpu),
    Memory: usedOf(used?.memory, capacity?.memory),
    Disk: (used?.disk ?? capacity?.disk) && usedOf(used?.disk, capacity?.disk),
    Extended: [...extended].map((name) => `${name}=${usedOf(held?.get(name), offered?.get(name))}`).join(","),
    Fits: classes.slice(0, CLASSES_SHOWN).join(",") + (classes.length > CLASSES_SHOWN ? ",..." : ""),
  };
}

export const MachinePool = defineKind({
  kind: "MachinePool",
  plural: "machinepools",
  shortNames: ["pool", "pools"],
  namespaced: false,
  description: "Room for machines on one host, or in one zone of a cloud.",
  spec: z
    .strictObject({
      driver: field(
        word(QEMU_DRIVER, CLOUD_DRIVER, "simulated").optional(),
        "What runs the machines; without it, the --driver of its host. A simulated pool runs nothing.",
        {
          change: "immutable",
        },
      ),
      host: field(objectName.optional(), "The agent that serves the pool. Without it, the server itself does.", {
        change: "immutable",
      }),
      cluster: field(objectName.optional(), "The Cluster that a huawei pool is in.", {
        refers: "Cluster",
        change: "immutable",
      }),
      zone: field(cloudName.optional(), "Availability zone of a huawei pool, such as ap-southeast-1a.", {
        change: "immutable",
      }),
      volumeType: field(cloudName.optional(), "Of a huawei pool's new disks; GPSSD unless given."),
      limits: field(
        z
          .strictObject({
            cpu: field(cores(0).optional(), "Most cores to hand out."),
            memory: field(bytes(0).optional(), "Most memory to hand out."),
            disk: field(bytes(0).optional(), "Most disk to hand out, as volumes and as bootDiskSize."),
            machines: field(z.int().min(0).optional(), "Most machines to hold."),
            resources: field(extendedResources.default({}), "Extended resources on offer, such as gpu: 4."),
          })
          .prefault({}),
        "Caps on what the driver reports. Lowering one evicts nothing.",
      ),
      architecture: field(
        architecture.optional(),
        "Of a simulated or huawei pool; amd64 unless given. A QEMU host reports its own.",
      ),
      cpuOvercommit: field(z.number().min(1).max(100).default(4), "Cores handed out for each core of the host."),
      priority: field(
        z.int().min(-1000).max(1000).default(0),
        "A machine goes to a pool of lower priority only when none of a higher one has room for it.",
      ),
      taints: field(z.array(taint).max(64).default([]), "Marks that keep machines away."),
      namespaces: field(
        z.array(shortName).min(1).max(1000).optional(),
        "Reserves the pool for machines of these namespaces. Setting it evicts nothing.",
      ),
    })
    .superRefine((spec, context) => {
      const refuse = (name: string, message: string): void =>
        context.addIssue({ code: "custom", path: [name], message });
      for (const name of ["cluster", "zone", "volumeType"] as const) {
        if (spec.driver !== CLOUD_DRIVER && spec[name]) refuse(name, "is only for a pool with driver: huawei");
        if (spec.driver === CLOUD_DRIVER && !spec[name] && name !== "volumeType")
          refuse(name, "is needed by a huawei pool");
      }
    })
    .refine(
      ({ driver, architecture }) => driver === "simulated" || driver === CLOUD_DRIVER || architecture === undefined,
      {
        path: ["architecture"],
        message: "is only for a simulated or huawei pool; any other has that of its host",
      },
    ),
  status: z.object({
    resources: field(amounts.default({ cpu: 0, memory: "0", machines: 0 }), "What the pool's machines hold."),
    driver: field(z.string().optional(), "The driver that its host supplied, if the spec names none."),
    ...room.shape,
    host: field(room.optional(), "The same for its host, which it shares with other pools."),
    drain: field(
      z
        .object({ allowRestart: field(z.boolean(), "Whether machines that cannot move live may be restarted.") })
        .optional(),
      "Set from drover drain until drover undrain.",
    ),
  }),
  privileged: () => true,
  columns: (pool) => ({
    Driver: pool.spec.driver ?? pool.status.driver,
    ...counterCells(pool.status),
    Taints: pool.spec.taints?.map(({ key, effect }) => `${key}:${effect}`).join(","),
    Drain: pool.status.conditions.find(({ type }) => type === "Drained")?.reason,
    ...readyColumns(pool),
    Message: readyColumns(pool).Message ?? conditionOf(pool, DISK_PRESSURE)?.message,
  }),
});
