// The metrics of this process: its requests, its appends and Node's own. They count from the first scrape.
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { Counter, collectDefaultMetrics, Histogram, Registry } from "prom-client";
import type { Clock } from "../../runtime/clock.ts";
import { type AppendTime, appendTimes } from "../../store/append-times.ts";
import type { Parts } from "../parts.ts";
import { addStateGauges } from "./state.ts";

const buckets = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

function measureAppends(registers: Registry[]): void {
  const seconds = new Histogram({
    name: "drover_store_append_seconds",
    help: "Time to store one batch of writes durably.",
    buckets,
    registers,
  });
  const failures = new Counter({
    name: "drover_store_append_failures_total",
    help: "Batches that could not be stored.",
    registers,
  });
  appendTimes.subscribe((message) => {
    const { elapsedMs, failed } = message as AppendTime;
    if (failed) failures.inc();
    else seconds.observe(elapsedMs / 1000);
  });
}

function measureRequests(registers: Registry[], server: Server, clock: Clock): void {
  const seconds = new Histogram({
    name: "drover_http_request_seconds",
    help: "Time to answer a request, watches left out.",
    labelNames: ["method", "code"],
    buckets,
    registers,
  });
  server.prependListener("request", ({ method, url = "" }: IncomingMessage, response: ServerResponse) => {
    if (/[?&]watch=/.test(url)) return;
    const started = clock.elapsed();
    response.on("finish", () =>
      seconds.observe({ method, code: response.statusCode }, (clock.elapsed() - started) / 1000),
    );
  });
}

export function startMeasuring(server: Server, parts: Parts): Registry {
  const register = new Registry();
  addStateGauges([register], parts);
  measureAppends([register]);
  measureRequests([register], server, parts.environment.clock);
  // The default would wake an idle server a hundred times a second.
  collectDefaultMetrics({ register, eventLoopMonitoringPrecision: 100 });
  return register;
}
