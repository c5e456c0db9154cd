// What people do through the API and the commands.
import { resume, suspend } from "../../../src/apply/suspend.ts";
import { restore } from "../../../src/apply/trash.ts";
import { setDrain } from "../../../src/reconcile/moves/drain.ts";
import { isLive, keyOf } from "../world/record.js";
import { partOf } from "../world/site.js";
import { declare, editedMachine, newMachine, reachingIntoHost } from "./objects.js";
import { apply, authorOf, request } from "./requests.js";

const BY = { by: "the operator" };

const anyMachine = ({ dice, record }) => dice.pick(record.all("Machine"));
const declaredMachine = ({ dice, record }) =>
  dice.pick(record.all("Machine").filter(({ metadata }) => metadata.owner?.type !== "parent"));

function editing(author) {
  return (world) => {
    const row = declaredMachine(world);
    if (!row) return;
    const edited = editedMachine(world, { ...row.metadata, spec: row.spec });
    apply(world, [declare(world, { by: "api", ...author }, edited)], author);
  };
}

function remove(world, row, force) {
  if (!row) return;
  const { kind, metadata } = row;
  const ref = { kind, name: metadata.name, namespace: metadata.namespace };
  const deletes = `${kind}/${keyOf(ref)}`;
  request(world, { what: `delete ${deletes}${force ? " by force" : ""}`, deletes, force }, ({ plane }) =>
    plane.writer.delete(ref, {}, authorOf({ force })),
  );
}

/** As the flags of `serve` or a start-up script would, after a lost store too. */
export function declareMissingSources(world) {
  for (const { name, url } of world.repositories) {
    if (world.record.get("Source", name)) continue;
    const spec = { url, interval: "1m", trusted: name === "main", drift: world.dice.pick(["Heal", "Heal", "Report"]) };
    apply(world, [declare(world, { by: "api" }, { kind: "Source", name, spec })]);
  }
}

function approve(world) {
  for (const repository of world.repositories) {
    const { hold } = world.record.get("Source", repository.name)?.status ?? {};
    if (!hold) continue;
    request(world, { what: `approve ${hold.revision}` }, ({ sync }) => {
      repository.approved.add(hold.revision);
      return sync.approve(repository.name, hold.digest, BY);
    });
  }
}

function drain(world, terms) {
  const drained = world.record.all("MachinePool").filter(({ status }) => status.drain);
  const name = terms ? anyMachine(world)?.status.pool : world.dice.pick(drained)?.metadata.name;
  if (!name) return;
  request(world, { what: `drain ${name} ${JSON.stringify(terms)}` }, ({ store, clock }) =>
    store.writeDurably((draft) => {
      const pool = draft.get({ kind: "MachinePool" }, name);
      if (pool) setDrain(draft, pool, terms, clock);
    }),
  );
}

/** The operator's word is true: the host is off, or is out of reach and its guests have been killed by hand. */
export function fence(world) {
  const { clock, settings } = world;
  for (const host of world.hosts) {
    const isLongCut = host.isCut && !host.clock.frozen && clock.time - host.cutAt > settings.graceMs;
    if (!host.isOff && !isLongCut) continue;
    host.site.killGuests();
    request(world, { what: `fence ${host.name}` }, ({ plane }) => plane.agents.liveness.fence(host.name));
  }
}

export function resumeAll(world) {
  const pinned = world.record.all("Source").filter(({ status }) => status.rollback);
  const refs = [
    ...pinned.map(({ metadata }) => ({ kind: "Source", name: metadata.name })),
    ...world.record.all("Suspension").map(({ object }) => object),
  ];
  for (const ref of refs) {
    request(world, { what: `resume ${ref.name}` }, ({ store, clock }) =>
      store.writeDurably((draft) => resume(draft, clock, ref, BY.by)),
    );
  }
}

function suspendOne(world) {
  const row = world.dice.pick([...world.record.all("Machine"), ...world.record.all("Source")]);
  if (!row) return;
  const ref = { kind: row.kind, name: row.metadata.name, namespace: row.metadata.namespace };
  const terms = { ...BY, duration: world.outageMs() };
  request(world, { what: `suspend ${ref.name}` }, ({ store, clock }) =>
    store.writeDurably((draft) => suspend(draft, clock, ref, terms)),
  );
}

function rollBack(world) {
  const { name } = world.dice.pick(world.repositories);
  request(world, { what: `roll back ${name}` }, ({ sync }) => sync.rollback(name, BY));
  world.mendLater(() => resumeAll(world));
}

function restoreFromTrash(world) {
  const trashed = world.sites.flatMap(({ journal }) => [...journal.entries.values()].filter((each) => each.trashed));
  const entry = world.dice.pick(trashed.filter(({ vm, disk }) => vm || disk.tags.name === "shared"));
  if (!entry) return;
  const { name, namespace } = partOf(entry).tags;
  const wanted = { kind: entry.vm ? "Machine" : "Volume", name, namespace, replace: world.dice.chance(0.5) };
  const restores = `${wanted.kind}/${keyOf(wanted)}`;
  request(world, { what: `restore ${restores}`, restores }, ({ store, environment }) =>
    store.writeDurably((draft) => restore(draft, wanted, authorOf({}), environment)),
  );
}

/** Each is `[weight, action]`. */
export const OPERATIONS = {
  apply: [
    3,
    (world) => {
      const names = ["p1", "p2", "p3", "g1"].filter(() => world.dice.chance(0.3));
      const versions = names.map((name) => declare(world, { by: "api" }, newMachine(world, name)));
      if (versions.length > 0) apply(world, versions);
    },
  ],
  edit: [3, editing({})],
  plan: [0.5, editing({ dryRun: true, force: true })],
  "forced edit": [1.5, editing({ force: true })],
  adoption: [0.3, editing({ adopt: true })],
  "untrusted write": [
    0.5,
    (world) => apply(world, [declare(world, { by: "api", untrusted: true }, reachingIntoHost(world))]),
  ],
  deletion: [2, (world) => remove(world, anyMachine(world))],
  "forced deletion": [1.5, (world) => remove(world, anyMachine(world), true)],
  "deletion of a volume": [0.7, (world) => remove(world, world.dice.pick(world.record.all("Volume")), true)],
  "deletion of a source": [0.2, (world) => remove(world, world.dice.pick(world.record.all("Source").filter(isLive)))],
  suspension: [1, suspendOne],
  rollback: [1, rollBack],
  approval: [4, approve],
  drain: [4, (world) => drain(world, { allowRestart: world.dice.chance(0.6) })],
  undrain: [3, (world) => drain(world)],
  fence: [1, fence],
  "restore from the trash": [1.5, restoreFromTrash],
};
