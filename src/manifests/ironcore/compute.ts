import { valueAt } from "../../resources/sensitive.ts";
import { isFields } from "../yaml/scalars.ts";
import { providerId, templateMetadata } from "./metadata.ts";
import { interfaceSpec } from "./networking.ts";
import { all, each, fields, ifGiven, nameTo, oneOf, otherwise, type Rule, refused, to, within } from "./rules.ts";
import { countTo, NO_REGISTRY, volumeSpec } from "./storage.ts";

/** IronCore leaves it to the provider. The file is sparse, so it takes only the room that is written. */
const SIZE_WITHOUT_LIMIT = "10Gi";
const IGNITION_KEY = "ignition.yaml";

function localDisk(rules: Record<string, Rule>): Rule {
  const disk = all(fields({ sizeLimit: to("size"), ...rules }), otherwise(["size"], SIZE_WITHOUT_LIMIT, ["sizeLimit"]));
  return ifGiven(within("ephemeral", disk));
}

/** IronCore fills in oda, odb and so on in order, and a guest of drover's finds its disks in that order too. */
const device = ifGiven((at, out) => {
  const inOrder = `od${String.fromCharCode("a".charCodeAt(0) + Number(at.from.at(-2)))}`;
  if (at.value !== inOrder) refused(`disks follow the order of the list, so this one is ${inOrder}`)(at, out);
});

const volume = all(
  oneOf("volumeRef", "emptyDisk", "localDisk", "ephemeral"),
  fields({
    name: to("name"),
    device,
    volumeRef: nameTo("volume"),
    emptyDisk: localDisk({}),
    localDisk: localDisk({ image: to("image") }),
    ephemeral: ifGiven(
      within("ephemeral", fields({ volumeTemplate: fields({ metadata: templateMetadata, spec: volumeSpec }) })),
    ),
  }),
);

const interfaceTemplate = fields({ metadata: templateMetadata, spec: interfaceSpec(refused("there is no provider")) });

const networkInterface = all(
  oneOf("networkInterfaceRef", "ephemeral"),
  fields({
    name: to("name"),
    networkInterfaceRef: nameTo("networkInterface"),
    ephemeral: within("ephemeral", fields({ networkInterfaceTemplate: interfaceTemplate })),
  }),
);

export const machineSpec: Rule = fields({
  machineClassRef: nameTo("class"),
  machinePoolRef: nameTo("pool"),
  machinePoolSelector: to("poolSelector"),
  power: to("power"),
  tolerations: to("tolerations"),
  volumes: each("volumes", volume),
  networkInterfaces: each("networkInterfaces", networkInterface),
  ignitionRef: within(
    "userDataFrom",
    all(fields({ name: to("secret"), key: to("key") }), otherwise(["key"], IGNITION_KEY, ["key"])),
  ),
  guestConfig: fields({ hostname: to("hostname") }),
  // Where earlier releases had it.
  image: to("image"),
  imagePullSecretRef: refused(NO_REGISTRY),
  efiVars: refused("EFI variables cannot be set"),
});

export const capabilities: Rule = (at, out) => {
  const extended = Object.keys(isFields(at.value) ? at.value : {}).filter((name) => name !== "__proto__");
  const rules = Object.fromEntries(extended.map((name) => [name, countTo("spec", "resources", name)]));
  fields({ ...rules, cpu: to("spec", "cpu"), memory: to("spec", "memory") })(at, out);
};

export const poolSpec: Rule = fields({ providerID: providerId, taints: to("taints") });

/** A poollet goes by its pool's name, and so does the agent that takes its place. */
export const servedByNamesake: Rule = ({ value }, out) => {
  if (!out.isPatch) out.set(["spec", "host"], valueAt(value, ["metadata", "name"]), ["metadata", "name"]);
};
