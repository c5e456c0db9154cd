// drain and undrain.
import ms from "ms";
import type { Client } from "../../client/client.ts";
import { follow } from "../../client/follow.ts";
import { DRAINED, type DrainForecast } from "../../resources/drain.ts";
import { type Condition, conditionOf, isReady, parseId } from "../../resources/object.ts";
import { Machine, MachinePool } from "../../resources/registry.ts";
import { connect } from "../connect.ts";
import { showProgress } from "../progress.ts";
import { Table } from "../table.ts";
import { counted, oneLine, print, tell } from "../terminal.ts";
import { parseTimeout, waitFor } from "../waiting.ts";

type Entry = DrainForecast["machines"][number];

const OUTCOMES: Record<string, string> = {
  local: "moves live (same host, no copy)",
  live: "moves live",
  stopped: "moves while stopped",
  restart: "needs a restart (allowed)",
  NeedsRestart: "needs a restart",
  Pinned: "pinned",
  NoRoom: "waits for room",
};

function tableOf(machines: Entry[]): string {
  return new Table().format(
    machines.map(({ machine, outcome, pool, message }) => ({
      Machine: machine,
      Outcome: OUTCOMES[outcome],
      To: pool,
      Message: message,
    })),
  );
}

/** Resolves with the pool's Drained condition once nothing more will happen by itself. */
async function followDrain(client: Client, name: string, timeoutMs: number | undefined): Promise<Condition> {
  let progress = "";
  const signal = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  const stopProgress = showProgress(() => `Draining ${name}: ${progress}`);
  try {
    for await (const { objects } of follow(client, MachinePool, { fieldSelector: `metadata.name=${name}`, signal })) {
      const pool = objects.get(name);
      const drained = pool && conditionOf(pool, DRAINED);
      if (drained && drained.reason !== "Draining") return drained;
      if (!drained) break;
      progress = drained.message;
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
    throw new Error(`timed out after ${ms(timeoutMs ?? 0)}; pool ${name} goes on draining: ${progress}`);
  } finally {
    stopProgress();
  }
  throw new Error(`the drain of pool ${name} was called off`);
}

async function awaitReadiness(client: Client, machines: Entry[], timeoutMs: number): Promise<void> {
  const names = machines.filter(({ ready }) => ready).map(({ machine }) => parseId(`${Machine.kind}/${machine}`));
  if (names.length === 0) return;
  const goal = { name: "ready", isMet: (machine?: Parameters<typeof isReady>[0]) => !machine || isReady(machine) };
  await waitFor(client, [{ kind: Machine, names, filter: {}, goal }], timeoutMs);
}

interface Options {
  allowRestart?: boolean;
  dryRun?: boolean;
  wait: boolean;
  timeout?: string;
}

const READINESS_TIMEOUT_MS = ms("10m");

export async function drain(name: string, { allowRestart = false, dryRun, wait, timeout }: Options): Promise<void> {
  const timeoutMs = timeout === undefined ? undefined : parseTimeout(timeout);
  const client = connect();
  const { machines, volumes } = await client.drain(name, { allowRestart }, { dryRun: dryRun ? "All" : undefined });
  const held = machines.filter(({ pool }) => pool === undefined);
  if (dryRun) print(machines.length > 0 ? tableOf(machines) : `No machine has to leave pool ${name}`);
  else if (held.length > 0) tell(tableOf(held));
  for (const volume of volumes) tell(oneLine(`warning: Volume ${volume} stays on ${name}, since no machine uses it`));
  if (dryRun) return;
  if (!wait) return print(`Pool ${name} is being drained of ${counted(machines.length, "machine")}`);
  const started = performance.now();
  const { status, message } = await followDrain(client, name, timeoutMs);
  if (status !== "True") throw new Error(`pool ${name} takes no new machines, but is not empty: ${message}`);
  const leftMs =
    timeoutMs === undefined ? READINESS_TIMEOUT_MS : Math.max(0, timeoutMs - (performance.now() - started));
  await awaitReadiness(client, machines, Math.round(leftMs));
  print(`Pool ${name} is drained; ${counted(machines.length, "machine")} left it`);
}

export async function undrain(name: string): Promise<void> {
  await connect().undrain(name);
  print(`Pool ${name} is no longer drained`);
}
