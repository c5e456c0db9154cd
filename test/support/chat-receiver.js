// A fake of each chat service on loopback. It refuses what the service's documentation says that it refuses.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

function cardText({ type, attachments: [{ contentType, contentUrl, content }] }) {
  const isCard =
    type === "message" &&
    contentType === "application/vnd.microsoft.card.adaptive" &&
    contentUrl === null &&
    content.type === "AdaptiveCard" &&
    content.version === "1.2";
  return isCard && content.body.flatMap(({ inlines }) => inlines.map((run) => run.text)).join("\n");
}

const SERVICES = {
  slack: { textOf: (json) => json.text, mostCharacters: 4000, success: [200, "ok"] },
  mattermost: { textOf: (json) => json.text, mostCharacters: 16_383, success: [200, "ok"] },
  discord: { textOf: (json) => json.content, mostCharacters: 2000, success: [200, "{}"] },
  teams: { textOf: cardText, mostBytes: 24_000, success: [202, ""] },
  googlechat: { textOf: (json) => json.text, mostBytes: 32_000, success: [200, "{}"] },
  json: { textOf: (json) => `${json.title}\n${json.text}`, success: [204, ""] },
};

export const FORMATS = Object.keys(SERVICES);

/** The text that the service would show. Throws if it would refuse the body. */
export function shownBy(format, body) {
  const { textOf, mostCharacters = Number.POSITIVE_INFINITY, mostBytes = Number.POSITIVE_INFINITY } = SERVICES[format];
  const shown = textOf(JSON.parse(body));
  if (typeof shown !== "string" || shown === "") throw new Error("no text");
  if (shown.length > mostCharacters || Buffer.byteLength(body) > mostBytes) throw new Error("too long");
  return shown;
}

/** `answer(response, request)`, if set, replies in the service's place. */
export async function startReceiver() {
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    if (receiver.answer) return receiver.answer(response, request);
    const [, format] = request.url.split("/");
    try {
      if (!request.headers["content-type"].startsWith("application/json")) throw new Error("not JSON");
      const { headers } = request;
      receiver.messages.push({ format, text: shownBy(format, body), body, headers, at: performance.now() });
      response.writeHead(SERVICES[format].success[0]).end(SERVICES[format].success[1]);
    } catch {
      response.writeHead(400).end("invalid_payload");
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const receiver = {
    messages: [],
    urlFor: (format) => `http://127.0.0.1:${server.address().port}/${format}/hook-credential`,
    close: () => server.close().closeAllConnections(),
  };
  return receiver;
}
