import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { field, labelKey, labels, reference } from "../field.ts";
import { defineKind, type FieldProblem } from "../kind.ts";
import { imageName } from "./image.ts";
import { Machine } from "./machine.ts";

const MOST_REPLICAS = 50_000;

/** On a set, approves replacing the members that are not disposable. Its value is the set's `status.revision`. */
export const APPROVE_ANNOTATION = "drover/approve-revision";

export interface Share {
  amount: number;
  percent: boolean;
}

const SHARE_HINT = "must be a number of machines or a percentage, such as 1 or 25%";

const share = z.union([z.string(), z.number()], { error: SHARE_HINT }).transform((written, context): Share => {
  const [, digits, percent] = /^(\d{1,6}) ?(%)?$/.exec(String(written)) ?? [];
  const amount = Number(digits);
  if (amount <= (percent ? 100 : MOST_REPLICAS)) return { amount, percent: percent !== undefined && amount > 0 };
  context.issues.push({ code: "custom", message: SHARE_HINT, input: written });
  return z.NEVER;
});

const memberSpec = Machine.spec.safeExtend({
  class: reference("MachineClass", "Class that sets CPU and memory."),
  image: field(imageName.optional(), "Image to boot. A change replaces the members.", { refers: "Image" }),
  disposable: field(z.boolean().default(true), "Members may be replaced, disks and all, without asking."),
});

/** The fields that name something which only one machine can have at a time. */
export function exclusiveFields({ volumes, networkInterfaces }: z.output<typeof memberSpec>): FieldProblem["path"][] {
  return [
    ...volumes.flatMap(({ volume }, index) => (volume ? [["volumes", index, "volume"]] : [])),
    ...networkInterfaces.flatMap(({ networkInterface, ephemeral }, index) => [
      ...(networkInterface ? [["networkInterfaces", index, "networkInterface"]] : []),
      ...(["ip", "mac", "publicIpFrom"] as const)
        .filter((address) => ephemeral?.[address])
        .map((address) => ["networkInterfaces", index, "ephemeral", address]),
    ]),
  ];
}

export const MachineSet = defineKind({
  kind: "MachineSet",
  plural: "machinesets",
  shortNames: ["set", "sets"],
  namespaced: true,
  description: "A number of like machines, replaced a few at a time when their template changes.",
  spec: z
    .strictObject({
      replicas: field(z.int().min(0).max(MOST_REPLICAS).default(1), `How many members, up to ${MOST_REPLICAS}.`),
      maxSurge: field(
        share.prefault("25%"),
        "How many members beyond replicas a rollout may make. A percentage is rounded up.",
      ),
      maxUnavailable: field(
        share.prefault("25%"),
        "How many of the replicas a rollout, resize or drain may take down. A percentage is rounded down, but allows one where a surge cannot help.",
      ),
      protect: field(z.boolean().default(false), "Refuses deletion of the set by anyone."),
      template: field(
        z.strictObject({
          metadata: field(
            z
              .strictObject({
                labels: field(labels.default({}), "Labels of each member."),
                annotations: field(z.record(labelKey, z.string().max(4096)).default({}), "Annotations of each member."),
              })
              .prefault({}),
            "Changed in place.",
          ),
          spec: field(memberSpec, "The spec of a Machine."),
        }),
        "What each member is made from.",
      ),
    })
    .superRefine(({ replicas, maxSurge, maxUnavailable, template }, context) => {
      const refuse = (path: FieldProblem["path"], message: string): void =>
        context.addIssue({ code: "custom", path, message });
      const exclusive = exclusiveFields(template.spec);
      for (const path of replicas > 1 ? exclusive : [])
        refuse(["template", "spec", ...path], "can belong to only one machine, so replicas cannot be more than 1");
      if (maxUnavailable.amount > 0) return;
      if (maxSurge.amount === 0)
        refuse(["maxUnavailable"], "cannot be 0 when maxSurge is 0: nothing could be replaced");
      else if (exclusive.length > 0)
        refuse(["maxUnavailable"], "cannot be 0: a member has to give up its volume or address before the next starts");
    }),
  status: z.object({
    replicas: field(z.number().default(0), "Members, apart from those that are terminating or lost."),
    readyReplicas: field(z.number().default(0), "Those of them that are ready."),
    updatedReplicas: field(z.number().default(0), "Those of them that are up to date."),
    lostReplicas: field(z.number().optional(), "Disposable members on lost hosts, which have been made up for."),
    revision: field(z.number().optional(), "Rises whenever the image, keys or user data of the template change."),
  }),
  columns: (set) => ({
    Replicas: `${set.status.readyReplicas}/${set.spec.replicas ?? 1}`,
    Updated: set.status.updatedReplicas,
    Class: set.spec.template.spec.class,
    ...readyColumns(set),
  }),
  checkChange: ({ template: { spec: before } }, { template: { spec: after } }): FieldProblem[] =>
    (before.disposable ? [] : (Machine.checkChange?.(before, after) ?? [])).map(({ path, message }) => ({
      path: ["template", "spec", ...path],
      message,
    })),
});
