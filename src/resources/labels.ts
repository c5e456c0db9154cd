type Labels = Readonly<Record<string, string>>;

/** An empty selector selects everything. */
export function selects(selector: Labels, labels: Labels | undefined): boolean {
  for (const label in selector) if (labels?.[label] !== selector[label]) return false;
  return true;
}
