// One POST. Whatever goes wrong is told in drover's own words, since an error or a reply may repeat the URL.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";

const TIMEOUT_MS = 10_000;
const LONGEST_REPLY = 4096;
/** However long a service asks to be left alone. */
export const LONGEST_PAUSE_MS = 60 * 60_000;

export interface Request {
  url: URL;
  headers: Record<string, string>;
  body: string;
  /** A private certificate authority, as PEM. */
  ca?: string;
}

export type Reply =
  { status: number; headers: http.IncomingHttpHeaders; body: string } | { status?: undefined; cause: string };

export type Post = (request: Request, signal: AbortSignal) => Promise<Reply>;

async function beginningOf(response: http.IncomingMessage): Promise<string> {
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    text += chunk;
    if (text.length > LONGEST_REPLY) break;
  }
  return text;
}

/** Follows no redirect, and never rejects. */
export const post: Post = async ({ url, headers, body, ca }, signal) => {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const options = { method: "POST", headers, ca, agent: false, signal: AbortSignal.any([signal, timeout]) };
  try {
    const request = (url.protocol === "https:" ? https : http).request(url, options).on("error", () => {});
    const [response] = await once(request.end(body), "response");
    return {
      status: response.statusCode,
      headers: response.headers,
      body: await beginningOf(response).catch(() => ""),
    };
  } catch (error) {
    const { code = "unknown error" } = error as NodeJS.ErrnoException;
    return { cause: timeout.aborted ? `no answer within ${TIMEOUT_MS / 1000} s` : code };
  }
};
