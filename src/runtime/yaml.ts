export async function toYaml(value: unknown): Promise<string> {
  const { dump } = await import("js-yaml");
  // Its default schema quotes words such as On, which older parsers take for booleans.
  return dump(value, { lineWidth: -1, noRefs: true, quoteStyle: "double", skipInvalid: true });
}
