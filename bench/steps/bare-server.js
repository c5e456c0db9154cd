// The least that a Node server could do for one more machine: flush three times in a row, and write a line to a watch.
import { writeSync } from "node:fs";
import { open } from "node:fs/promises";
import http from "node:http";
import { json } from "node:stream/consumers";

const log = await open(process.argv[2], "w");
let watch;

/** Writing in place is the quickest to flush. */
async function store(object) {
  writeSync(log.fd, JSON.stringify(object), 0);
  await log.datasync();
}

const server = http.createServer(async (request, response) => {
  if (request.method === "GET") {
    watch = response;
    return watch.flushHeaders();
  }
  const object = await json(request);
  await store(object);
  response.end(JSON.stringify(object));
  if (object.kind !== "Machine") return;
  await store(object);
  await store(object);
  watch.write(`${JSON.stringify({ type: "ADDED", object })}\n`);
});
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on("disconnect", () => process.exit());
