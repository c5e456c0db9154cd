// Lists and watches of a large fleet through the API.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { forAll } from "./compare/load.js";
import {
  apply,
  MACHINES,
  MACHINES_ROUTE,
  machine,
  millisecondsOf,
  note,
  POOLS,
  pool,
  populate,
  runScenarios,
  SMALL,
  timed,
  times,
  untilRunning,
} from "./scenarios.js";

const WATCHERS = 1000;
const PAGE = 100;

const pools = times(POOLS, (index) => pool(`pool-${index}`));
const member = (index) => machine(`machine-${index}`, {}, { team: `team-${index % WATCHERS}` });

async function expectListed(lab, query, expected) {
  let [count, next] = [0, ""];
  do {
    const { items, metadata } = await lab.call("GET", `machines?${new URLSearchParams({ ...query, continue: next })}`);
    count += items.length;
    next = metadata.continue;
  } while (next);
  if (count !== expected) throw new Error(`${count} machines were listed, not ${expected}`);
}

async function lists(lab) {
  await populate(lab, [...pools, ...times(MACHINES, member)]);
  const teams = times(WATCHERS, (index) => ({ labelSelector: `team=team-${index}` }));
  await timed(lab, `a list of ${MACHINES} machines`, () => expectListed(lab, {}, MACHINES));
  await timed(lab, `the same in pages of ${PAGE}`, () => expectListed(lab, { limit: PAGE }, MACHINES));
  await timed(lab, "the same by a field of the spec", () =>
    expectListed(lab, { fieldSelector: "spec.class=small" }, MACHINES),
  );
  await timed(lab, `${WATCHERS} lists, each with its own selector, 64 at a time`, () =>
    forAll(teams, (query) => expectListed(lab, query, MACHINES / WATCHERS)),
  );
}

/** A bare socket that only looks for the last object's name, so that the clients cost less than the server. */
async function watchUntilLast(lab, query, isSlow) {
  const { hostname, port } = new URL(lab.url);
  const { metadata } = await lab.call("GET", "sources");
  const search = new URLSearchParams({ ...query, watch: 1, resourceVersion: metadata.resourceVersion });
  const socket = connect(port, hostname);
  socket.write(
    `GET /apis/drover/v1/machines?${search} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer ${lab.token}\r\n\r\n`,
  );
  const [head] = await once(socket, "data");
  if (!head.includes(" 200 ")) throw new Error(`a watch was refused: ${head}`);
  if (isSlow) return { socket: socket.pause() };
  let tail = "";
  const seen = new Promise((resolve, reject) => {
    socket.on("close", () => reject(new Error("a watch was ended")));
    socket.on("data", (chunk) => {
      if (chunk.includes("last-") || (tail + chunk.latin1Slice(0, Math.min(4, chunk.length))).includes("last-"))
        resolve();
      tail = chunk.latin1Slice(Math.max(0, chunk.length - 4));
    });
  });
  return { socket, seen };
}

/** One of the watchers is of everything, and never reads. */
async function withWatchers(lab, title, count, queryOf, lastOnes) {
  await apply(lab, [SMALL, ...pools]);
  const watchers = await forAll(times(WATCHERS, Number), (index) =>
    watchUntilLast(lab, index ? queryOf(index) : {}, !index),
  );
  await timed(lab, `${count} machines to Running and seen by ${WATCHERS} watchers ${title}, one stuck`, async () => {
    await untilRunning(lab, count, () => apply(lab, times(count, member)));
    await Promise.all([apply(lab, lastOnes), ...watchers.map(({ seen }) => seen)]);
  });
  for (let index = 0; index < 10; index++) {
    note(
      "  then a POST of one more",
      await millisecondsOf(() => lab.call("POST", MACHINES_ROUTE, member(count + index))),
      "ms",
    );
    await sleep(100);
  }
  note("  peak memory", lab.peakMiB(), "MiB");
  for (const { socket } of watchers) socket.destroy();
}

const narrow = (lab) =>
  withWatchers(
    lab,
    "with a selector each",
    MACHINES,
    (index) => ({ labelSelector: `team=team-${index}` }),
    times(WATCHERS, (index) => machine(`last-${index}`, {}, { team: `team-${index}` })),
  );

const broad = (lab) => withWatchers(lab, "of everything", MACHINES / 10, () => ({}), [machine("last-0")]);

await runScenarios({ lists, narrow, broad });
