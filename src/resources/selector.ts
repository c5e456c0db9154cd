// The syntax of Kubernetes' label and field selectors.

/** A comma and what follows, up to the next one that is not in brackets. */
const TERM = /,(?:[^,(]+|\([^)]*\)?)*/g;
const COMPARISON = /^([-\w./]+)\s*(==?|!=)\s*([-\w./:]*)$/;
const MEMBERSHIP = /^([-\w./]+)\s+(in|notin)\s*\(([-\w.,\s]*)\)$/;
const EXISTENCE = /^(!?)\s*([-\w./]+)$/;

export interface Requirement {
  key: string;
  /** Those that it names. */
  values: string[];
  /** Set if just one value will do. */
  only?: string;
  holds(value: string | undefined): boolean;
}

function parseRequirement(text: string): Requirement | undefined {
  const [, key, operator, operand = ""] = COMPARISON.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  if (key !== undefined) {
    const values = operand.split(",").map((value) => value.trim());
    const negated = operator === "!=" || operator === "notin";
    const only = negated || values.length > 1 ? undefined : values[0];
    return { key, values, only, holds: (value) => values.includes(value as string) !== negated };
  }
  const [, not, name] = EXISTENCE.exec(text) ?? [];
  if (name === undefined) return undefined;
  return { key: name, values: [], holds: (value) => (value === undefined) === (not === "!") };
}

/** Undefined if the text is no selector. */
export function parseSelector(selector: string | undefined): Requirement[] | undefined {
  if (!selector?.trim()) return [];
  const requirements: Requirement[] = [];
  for (const [term] of `,${selector}`.matchAll(TERM)) {
    const requirement = parseRequirement(term.slice(1).trim());
    if (!requirement) return undefined;
    requirements.push(requirement);
  }
  return requirements;
}
