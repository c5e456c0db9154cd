/** The address of the dashboard as people reach it, which behind a proxy may have another scheme and a path. */
export function parsePublicUrl(written: string): string {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname)
    throw new Error("--public-url must be like https://drover.example.org, with no user, query or fragment");
  return url.href.replace(/\/+$/, "");
}
