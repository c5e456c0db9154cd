// The documents by which kubectl learns what a server has.
import packageJson from "../../../package.json" with { type: "json" };
import { API_VERSION } from "../../resources/object.ts";
import { sensitiveFieldsOf } from "../../resources/sensitive.ts";
import { openApiOf } from "./openapi.ts";
import { API_VERSIONS, CORE, canScale, pathOf, SERVED, type Served, splitApiVersion } from "./resources.ts";

/** The release of Kubernetes whose kubectl this is tested with. */
const [MAJOR, MINOR] = ["1", "34"];

const VERBS = ["create", "delete", "get", "list", "patch", "update", "watch"];
const BUILT_IN = [
  {
    name: "events",
    singularName: "event",
    kind: "Event",
    shortNames: ["ev"],
    namespaced: true,
    verbs: ["list", "watch"],
  },
  {
    name: "namespaces",
    singularName: "namespace",
    kind: "Namespace",
    shortNames: ["ns"],
    namespaced: false,
    verbs: ["create", "get", "list", "patch"],
  },
];

/** An OpenAPI 2 document without schemas, as a protocol buffer. With it, kubectl leaves a List to the server to check. */
const EMPTY_OPENAPI_2 = Buffer.from("\n\x032.0");

function entriesOf(served: Served): object[] {
  const { apiVersion, name, plural, kind } = served;
  const { namespaced, shortNames } = kind;
  // As in Kubernetes, `all` is what has a namespace, but for secrets.
  const isInAll = namespaced && !(kind.inlineSpec && sensitiveFieldsOf(kind).length > 0);
  const ours = apiVersion === API_VERSION && { shortNames, categories: isInAll ? ["all"] : [] };
  const entry = { name: plural, singularName: name.toLowerCase(), kind: name, namespaced, verbs: VERBS, ...ours };
  const scale = { group: "autoscaling", version: "v1", kind: "Scale", verbs: ["get", "patch", "update"] };
  return canScale(served) ? [entry, { name: `${plural}/scale`, singularName: "", namespaced, ...scale }] : [entry];
}

function resourcesOf(groupVersion: string): object {
  const entries = SERVED.filter(({ apiVersion }) => apiVersion === groupVersion).flatMap(entriesOf);
  const resources = groupVersion === CORE ? [...entries, ...BUILT_IN] : entries;
  return { apiVersion: "v1", kind: "APIResourceList", groupVersion, resources };
}

function groupOf(groupVersion: string): object {
  const { group: name, version } = splitApiVersion(groupVersion);
  return { name, versions: [{ groupVersion, version }], preferredVersion: { groupVersion, version } };
}

function openApiIndex(): object {
  const paths = API_VERSIONS.map(pathOf).map((path) => [path, { serverRelativeURL: `/openapi/v3/${path}` }]);
  return { paths: Object.fromEntries(paths) };
}

/** By path. */
export const DOCUMENTS = new Map<string, () => object>([
  ["version", () => ({ major: MAJOR, minor: MINOR, gitVersion: `v${MAJOR}.${MINOR}.0+drover-${packageJson.version}` })],
  ["api", () => ({ kind: "APIVersions", versions: [CORE] })],
  [
    "apis",
    () => ({
      apiVersion: "v1",
      kind: "APIGroupList",
      groups: API_VERSIONS.filter((each) => each !== CORE).map(groupOf),
    }),
  ],
  ["openapi/v2", () => EMPTY_OPENAPI_2],
  ["openapi/v3", openApiIndex],
  ...API_VERSIONS.flatMap(
    (each): Array<[string, () => object]> => [
      [pathOf(each), () => resourcesOf(each)],
      [`openapi/v3/${pathOf(each)}`, () => openApiOf(each)],
    ],
  ),
]);
