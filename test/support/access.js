// Tokens and raw calls, for tests of who may do what.
import { AccessClient } from "../../src/client/access.ts";
import { Client } from "../../src/client/client.ts";
import { API_ROOT } from "../../src/resources/api.ts";

export function accessClient({ url, token, ca }) {
  return new AccessClient({ server: url, token, ca });
}

/** A new token, with a client for it and `call(method, path, body)`, which resolves to the status and the text. */
export async function holder(server, name, role, fields = {}) {
  const { token } = await accessClient(server).createToken({ name, role, ...fields });
  return { token, client: new Client({ server: server.url, token }), call: callerWith(server, token) };
}

export function callerWith({ url }, token) {
  return async (method, path, body) => {
    const response = await fetch(url + API_ROOT + path, {
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    return { status: response.status, headers: response.headers, text: await response.text() };
  };
}
