import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { bytes, cores, field, labelKey, labelValue, objectName, word } from "../field.ts";
import { defineKind } from "../kind.ts";
import { extendedResources } from "./machine-class.ts";

export const taintEffect = ["NoSchedule", "NoExecute"] as const;

const taint = z.strictObject({
  key: field(labelKey, "What the taint is about."),
  value: field(labelValue.default(""), "Detail that a toleration may compare."),
  effect: field(word(...taintEffect), "Either one keeps new machines away unless they tolerate the taint."),
});

const amounts = z.object({
  cpu: field(z.number(), "Cores."),
  memory: field(z.string(), "Memory."),
  machines: field(z.number(), "Machines."),
  extended: field(z.record(z.string(), z.number()).optional(), "Extended resources."),
});

function usedOf(used: string | number | undefined, most: string | number | undefined): string {
  return most === undefined ? `${used ?? 0}` : `${used ?? 0}/${most}`;
}

export const MachinePool = defineKind({
  kind: "MachinePool",
  plural: "machinepools",
  shortNames: ["pool", "pools"],
  namespaced: false,
  description: "Room for machines on one host.",
  spec: z.strictObject({
    driver: field(word("qemu", "simulated"), "What runs the machines. A simulated pool runs nothing.", {
      change: "immutable",
    }),
    host: field(objectName.optional(), "The agent that serves the pool. Without it, the server itself does.", {
      change: "immutable",
    }),
    limits: field(
      z
        .strictObject({
          cpu: field(cores(0).optional(), "Most cores to hand out."),
          memory: field(bytes(0).optional(), "Most memory to hand out."),
          machines: field(z.int().min(0).optional(), "Most machines to hold."),
          resources: field(extendedResources.default({}), "Extended resources on offer, such as gpu: 4."),
        })
        .prefault({}),
      "Caps on what the driver reports. Lowering one evicts nothing.",
    ),
    cpuOvercommit: field(z.number().min(1).max(100).default(4), "Cores handed out for each core of the host."),
    taints: field(z.array(taint).max(64).default([]), "Marks that keep machines away."),
  }),
  status: z.object({
    resources: field(amounts.default({ cpu: 0, memory: "0", machines: 0 }), "What the pool's machines hold."),
    capacity: field(amounts.partial().optional(), "The most that they may hold. What is absent has no cap."),
    drain: field(
      z
        .object({ allowRestart: field(z.boolean(), "Whether machines that cannot move live may be restarted.") })
        .optional(),
      "Set from drover drain until drover undrain.",
    ),
  }),
  privileged: () => true,
  columns: (pool) => ({
    Driver: pool.spec.driver,
    Machines: usedOf(pool.status.resources.machines, pool.status.capacity?.machines),
    CPU: usedOf(pool.status.resources.cpu, pool.status.capacity?.cpu),
    Memory: usedOf(pool.status.resources.memory, pool.status.capacity?.memory),
    Taints: pool.spec.taints?.map(({ key, effect }) => `${key}:${effect}`).join(","),
    Drain: pool.status.conditions.find(({ type }) => type === "Drained")?.reason,
    ...readyColumns(pool),
  }),
});
