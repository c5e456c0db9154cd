// Tells the documents of IronCore's dialect from others. Groups of the same shape went by the name onmetal before.
import { API_VERSION } from "../../resources/object.ts";
import { keyLike, resembles } from "../recognize.ts";
import { textOf } from "../yaml/scalars.ts";

const GROUPS = ["compute", "storage", "networking"];
const OWN_GROUP = /^(compute|storage|networking|ipam|core)\.(ironcore\.dev|(api\.)?onmetal\.de)(\/|$)/i;
/** Those that only Kubernetes has a use for. */
const CLUSTER_SECRET = /^(kubernetes\.io\/(service-account-token|docker|tls)|bootstrap\.kubernetes\.io\/|helm\.sh\/)/;

export const MENTIONS_IRONCORE = /(compute|storage|networking|ipam|core)\.(ironcore\.dev|(api\.)?onmetal\.de)\/v/i;

/** `compute` for compute.ironcore.dev/v1alpha1. */
export function groupOf(apiVersion: unknown): string | undefined {
  return typeof apiVersion === "string" ? OWN_GROUP.exec(apiVersion)?.[1] : undefined;
}

/** A slip in the group must be an error, since skipping the document would prune its object. */
function isNearlyOwn(apiVersion: unknown): boolean {
  const [group] = typeof apiVersion === "string" ? apiVersion.split("/", 1) : [];
  return group === "ironcore.dev" || GROUPS.some((own) => resembles(group, `${own}.ironcore.dev`, 2));
}

export function isInDialect(document: Record<string, unknown>): boolean {
  const { kind, type, metadata } = document;
  const apiVersion = document[keyLike(document, "apiVersion") ?? "apiVersion"];
  if (apiVersion === API_VERSION) return false;
  if (apiVersion !== "v1") return groupOf(apiVersion) !== undefined || isNearlyOwn(apiVersion);
  const isFluxes = (metadata as { namespace?: unknown } | null | undefined)?.namespace === "flux-system";
  return kind === "Secret" && !isFluxes && !CLUSTER_SECRET.test(textOf(type) ?? "");
}
