// A repository in IronCore's dialect that uses all that drover takes of kustomize.
import { stringify } from "yaml";
import { documents, ironcore, ironMachine, templatedNic, templatedVolume } from "./ironcore.js";

export const kustomization = (fields) =>
  stringify({ apiVersion: "kustomize.config.k8s.io/v1beta1", kind: "Kustomization", ...fields });
export const operations = (target, ...list) => ({ target, patch: stringify(list) });

const disk = (name, storage) => templatedVolume(name, { resources: { storage } });
const attached = { volumes: [disk("data", "1Gi"), disk("logs", "2Gi")], networkInterfaces: [templatedNic("eth0", {})] };
const partial = (name, fields, metadata) => ironcore("Machine", name, fields, metadata);

export const OVERLAYS = {
  "infra/kustomization.yaml": kustomization({ resources: ["all.yaml"] }),
  "infra/all.yaml": documents(
    ironcore("MachineClass", "small", { capabilities: { cpu: 1, memory: "1Gi" } }),
    ironcore("MachineClass", "large", { capabilities: { cpu: 4, memory: "8Gi" } }),
    "apiVersion: drover/v1\nkind: MachinePool\nmetadata: { name: rack-1, labels: { zone: a } }\nspec: { driver: simulated }\n",
  ),
  "base/kustomization.yaml": kustomization({
    resources: ["net", "machines.yaml"],
    namespace: "base",
    commonLabels: { tier: "app" },
  }),
  "base/net/kustomization.yml": kustomization({ resources: ["lan.yaml"] }),
  "base/net/lan.yaml": documents(
    ironcore("Network", "lan"),
    ironcore("Secret", "boot", { stringData: { "ignition.yaml": "{}" } }),
  ),
  "base/machines.yaml": documents(
    ironMachine("web-1", { ...attached, machinePoolSelector: { zone: "a", rack: "7" } }, { labels: { app: "web" } }),
    ironMachine("web-2", { ...attached, ignitionRef: { name: "boot" } }, { labels: { app: "web", canary: "yes" } }),
    ironMachine("db", { ...attached, machinePoolSelector: { zone: "b" } }, { annotations: { note: "big" } }),
    ironMachine("old"),
    ironMachine("pattern", {}, { annotations: { "config.kubernetes.io/local-config": "true" } }),
  ),
  "base/draft.yaml": ironMachine("unlisted"),
  "prod/web-1.yaml": documents(
    partial("web-1", { spec: { machinePoolSelector: { rack: null }, volumes: [disk("data", "5Gi")] } }),
    partial("old", { $patch: "delete" }, { namespace: "base" }),
  ),
  "prod/db.json": JSON.stringify([{ op: "replace", path: "/spec/machineClassRef/name", value: "large" }]),
  "prod/kustomization.yaml": kustomization({
    namespace: "prod",
    resources: ["../base", "../infra"],
    labels: [{ pairs: { stage: "prod" }, includeSelectors: true }],
    patches: [
      { path: "web-1.yaml" },
      { path: "db.json", target: { group: "compute.ironcore.dev", version: "v1alpha1", kind: "Machine", name: "db" } },
      { patch: partial("db", { spec: { machinePoolSelector: { $patch: "replace", zone: "a" } } }) },
      {
        patch: partial("any", { spec: { tolerations: [{ key: "spare", operator: "Exists" }] } }),
        target: { labelSelector: "app in (web),!canary" },
      },
      operations(
        { kind: "Machine", name: "web-[2-9]", namespace: "base" },
        { op: "add", path: "/spec/volumes/-", value: { name: "tmp", emptyDisk: { sizeLimit: "3Gi" } } },
        { op: "remove", path: "/spec/volumes/1" },
        { op: "add", path: "/metadata/annotations/first", value: "of all" },
        { op: "replace", path: "/spec/volumes/0/ephemeral/volumeTemplate/spec/resources/storage", value: "4Gi" },
        { op: "add", path: "/spec/machinePoolRef", value: { name: "rack-1" } },
        { op: "remove", path: "/spec/ignitionRef" },
      ),
      operations(
        { kind: "Machine", annotationSelector: "note=big" },
        { op: "test", path: "/metadata/labels/tier", value: "app" },
        { op: "copy", from: "/metadata/labels/tier", path: "/metadata/labels/example.com~1tier" },
        { op: "move", from: "/spec/volumes/1", path: "/spec/volumes/0" },
      ),
      operations(
        { kind: "MachineClass", name: "large" },
        { op: "replace", path: "/capabilities/memory", value: "16Gi" },
      ),
      operations({ labelSelector: "stage=prod" }, { op: "add", path: "/metadata/labels/never", value: "yes" }),
    ],
  }),
  "test/off.yaml": partial("db", { spec: { power: "Off" } }),
  "test/kustomization.yaml": kustomization({
    namespace: "test",
    bases: ["../base"],
    commonLabels: { stage: "test" },
    patchesStrategicMerge: ["off.yaml"],
    patchesJson6902: [
      operations(
        { kind: "Machine", name: "old" },
        { op: "replace", path: "/metadata/name", value: "renamed" },
        { op: "replace", path: "/spec/machinePoolSelector", value: { zone: "a" } },
      ),
    ],
  }),
};
