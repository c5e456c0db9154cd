import { parseBytes } from "../../resources/quantity.ts";
import { textOf } from "../yaml/scalars.ts";
import { claim } from "./metadata.ts";
import { all, fields, ifGiven, nameTo, only, type Rule, refused, to } from "./rules.ts";

const NO_POOLS = "there are no volume pools; a disk lies on its machine's host, in the folder of its VolumeClass";
export const NO_REGISTRY = "nothing is pulled from a registry; an Image lists the name as an alias";

/** Kubernetes writes a count as a quantity too, such as "1" or 15k. Anything else is left for validation to refuse. */
export function countTo(...path: string[]): Rule {
  return (at, out) => {
    const text = textOf(at.value) ?? "";
    to(...path)({ ...at, value: /^\d+([kM]|[KM]i)?$/.test(text) ? parseBytes(text) : at.value }, out);
  };
}

export const volumeSpec: Rule = fields({
  volumeClassRef: nameTo("class"),
  resources: fields({ storage: to("size") }),
  dataSource: fields({
    osImage: fields({ image: to("image"), architecture: only(["amd64"], "hosts run amd64 guests only") }),
    volumeSnapshotRef: refused("there are no snapshots"),
  }),
  // Where earlier releases had it.
  image: ifGiven(to("image")),
  imagePullSecretRef: refused(NO_REGISTRY),
  volumePoolRef: refused(NO_POOLS),
  volumePoolSelector: refused(NO_POOLS),
  tolerations: refused(NO_POOLS),
  claimRef: claim,
  unclaimable: refused("any machine of the namespace may use a volume that is free"),
  encryption: refused("disks are not encrypted; put the VolumeClass's folder on an encrypted file system"),
});

export const volumeClassFields: Record<string, Rule> = {
  capabilities: fields({ iops: countTo("spec", "iops"), tps: to("spec", "throughput") }),
  resizePolicy: all(
    only(["Static", "ExpandOnly"], "it must be Static or ExpandOnly"),
    ifGiven((at, out) => to("spec", "fixedSize")({ ...at, value: at.value === "Static" }, out)),
  ),
};
