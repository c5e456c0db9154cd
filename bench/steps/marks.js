// Loaded into a server with --import. Notes the time whenever work enters or leaves its main thread, and saves it at exit.
import { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { ServerResponse } from "node:http";
import { isMainThread, Worker } from "node:worker_threads";
import { monotonicMs } from "./timeline.js";

const marks = [];
const mark = (label) => marks.push([monotonicMs(), label]);

function wrap(prototype, name, around) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    return around.call(this, () => original.apply(this, args), ...args);
  };
}

async function markBorders() {
  subscribe("http.server.request.start", () => mark("the request is in"));
  subscribe("http.server.response.finish", () => mark("the answer is out"));
  wrap(ServerResponse.prototype, "write", (write) => {
    mark("a watch's line is ready");
    return write();
  });
  wrap(Worker.prototype, "postMessage", function (post, { call }) {
    if (call === "append") {
      mark("a batch is ready");
      this.prependOnceListener("message", () => mark("SQLite has stored it"));
    }
    return post();
  });
  wrap(ChildProcess.prototype, "spawn", function (spawn, { args: [program, command] }) {
    mark(`${program} ${command} is called`);
    this.prependOnceListener("close", () => mark(`${program} ${command} has ended`));
    const result = spawn();
    mark(`${program} ${command} has started`);
    return result;
  });
  const handle = await open(import.meta.filename);
  wrap(Object.getPrototypeOf(handle), "datasync", (flush) => {
    mark("the host's record is written");
    return flush().then(() => mark("that is flushed"));
  });
  await handle.close();
}

if (isMainThread) {
  await markBorders();
  process.on("exit", () => writeFileSync(`${process.env.XDG_STATE_HOME}/marks.json`, JSON.stringify(marks)));
}
