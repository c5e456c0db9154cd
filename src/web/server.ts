// Calls to the server that served the page. Addresses are relative to the page, so a proxy may put it below a path.
import { ApiError, type Status } from "../resources/api.ts";
import { BEARER_PROTOCOL, SOCKET_PROTOCOL } from "../resources/dashboard.ts";

function urlOf(path: string): URL {
  return new URL(`.${path}`, location.href);
}

export async function call(secret: string | undefined, method: string, path: string, body?: object): Promise<Response> {
  const headers = { "content-type": "application/json", ...(secret && { authorization: `Bearer ${secret}` }) };
  const response = await fetch(urlOf(path), { method, headers, body: JSON.stringify(body), cache: "no-store" }).catch(
    () => {
      throw new Error("the server cannot be reached");
    },
  );
  if (response.ok) return response;
  const status: Status | undefined = await response.json().catch(() => undefined);
  throw status?.kind === "Status"
    ? new ApiError(status.reason, status.message)
    : new Error(`the server answered ${response.status}`);
}

export function isUnauthorized(error: unknown): boolean {
  return error instanceof ApiError && error.reason === "Unauthorized";
}

export function openSocket(secret: string, path: string): WebSocket {
  return new WebSocket(urlOf(path).href.replace(/^http/, "ws"), [SOCKET_PROTOCOL, BEARER_PROTOCOL + secret]);
}
