import * as z from "zod";
import { bytes, cores, field, labelKey, word } from "../field.ts";
import { defineKind } from "../kind.ts";
import { MIB } from "../quantity.ts";
import { cloudName } from "./cluster.ts";

const BUILT_IN = ["cpu", "memory", "machines", "disk"];

export const extendedResources = z.record(
  labelKey.refine((name) => !BUILT_IN.includes(name), "is built in, so it cannot be an extended resource"),
  z.int().min(0),
);

export const architecture = word("amd64", "arm64");

export const MachineClass = defineKind({
  kind: "MachineClass",
  plural: "machineclasses",
  shortNames: ["class", "classes"],
  namespaced: false,
  description: "A size of machine, elsewhere called a flavor.",
  spec: z.strictObject({
    cpu: field(cores(0.001), "Cores to reserve. The guest gets this many CPUs, rounded up.", { change: "restart" }),
    memory: field(bytes(MIB), "Memory of the guest.", { change: "restart" }),
    resources: field(extendedResources.default({}), "Extended resources to reserve, such as gpu: 1."),
    architecture: field(architecture.optional(), "Architecture that the pool must have. Read at placement."),
    huawei: field(
      z.strictObject({ flavor: field(cloudName, "A flavor, such as s6.large.2.", { change: "restart" }) }).optional(),
      "What a huawei pool uses. Without it, the smallest flavor that fits.",
    ),
  }),
  status: z.object({}),
  columns: ({ spec }) => ({ CPU: spec.cpu, Memory: spec.memory }),
});
