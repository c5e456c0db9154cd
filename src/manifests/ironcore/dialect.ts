// Tells the documents of IronCore's dialect from others. Groups of the same shape went by the name onmetal before.

const OWN_GROUP = /^(compute|storage|networking|ipam|core)\.(ironcore\.dev|(api\.)?onmetal\.de)(\/|$)/i;
/** Those that only Kubernetes has a use for. */
const CLUSTER_SECRET = /^(kubernetes\.io\/(service-account-token|docker|tls)|bootstrap\.kubernetes\.io\/|helm\.sh\/)/;

export const MENTIONS_IRONCORE = /(compute|storage|networking|ipam|core)\.(ironcore\.dev|(api\.)?onmetal\.de)\/v/i;

/** `compute` for compute.ironcore.dev/v1alpha1. */
export function groupOf(apiVersion: unknown): string | undefined {
  return typeof apiVersion === "string" ? OWN_GROUP.exec(apiVersion)?.[1] : undefined;
}

export function isInDialect({ apiVersion, kind, type, metadata }: Record<string, unknown>): boolean {
  if (apiVersion !== "v1") return groupOf(apiVersion) !== undefined;
  const isFluxes = (metadata as { namespace?: unknown } | null | undefined)?.namespace === "flux-system";
  return kind === "Secret" && !isFluxes && !CLUSTER_SECRET.test(String(type));
}
