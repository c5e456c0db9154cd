import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A stand-in for the API, for answers that the real server gives rarely or never. A returned value is sent as JSON. */
export async function fakeServer(answer) {
  const server = createServer((request, response) => {
    response.setHeader("content-type", "application/json");
    const body = answer(new URL(request.url, "http://localhost"), response, request);
    if (body !== undefined) response.end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

export function storedMachine(name, { resourceVersion = "1", uid = `uid-${name}`, ...status } = {}) {
  return {
    apiVersion: "drover/v1",
    kind: "Machine",
    metadata: { name, namespace: "default", uid, resourceVersion, generation: 1, creationTimestamp: "2020-01-01" },
    spec: { class: "small" },
    status: { state: "Running", conditions: [], ...status },
  };
}

export const listOf = (items, resourceVersion = "1") => ({ metadata: { resourceVersion }, items });
