import { closest, distance } from "fastest-levenshtein";

/** `; did you mean X?` if one candidate is close to what was written, else nothing. */
export function suggestion(written: string, candidates: readonly string[]): string {
  if (candidates.length === 0 || written.length > 64) return "";
  const folded = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(written.toLowerCase(), folded);
  const close = distance(written.toLowerCase(), best) <= Math.max(2, written.length / 3);
  return close ? `; did you mean ${candidates[folded.indexOf(best)]}?` : "";
}

/** What onmetal, Cluster API, Karpenter and IronCore call our kinds. */
const ELSEWHERE = new Map(
  Object.entries({
    flavor: "MachineClass",
    computepool: "MachinePool",
    nodepool: "MachinePool",
    provisioner: "MachinePool",
    machinedeployment: "MachineSet",
    nodeclaim: "Machine",
    storageclass: "VolumeClass",
    virtualip: "PublicIP",
  }),
);

/** The same for a kind, which may also be what another system calls one of ours. */
export function kindSuggestion(written: string, candidates: readonly string[]): string {
  const word = written.toLowerCase();
  const ours = ELSEWHERE.get(word) ?? ELSEWHERE.get(word.replace(/e?s$/, ""));
  return ours ? `; did you mean ${ours}?` : suggestion(written, candidates);
}
