// What is pushed to the two repositories: `main`, which is trusted, and `team`, which is not.
import {
  declare,
  editedMachine,
  infrastructure,
  limits,
  newMachine,
  newSet,
  reachingIntoHost,
  replicas,
  secretValue,
} from "./objects.js";
import { request } from "./requests.js";

const FILES = ["one.yaml", "two.yaml", "deep/three.yml"];
const TAINTS = [{ key: "leave", effect: "NoExecute" }];

function textOf(document) {
  const lines = Object.entries(document).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
  return `---\n${lines.join("")}`;
}

/** A commit in the making. `versions` holds `{ version, file }` by id. */
class Worktree {
  constructor(world, repository, base) {
    this.world = world;
    this.repository = repository;
    this.versions = new Map(base?.versions);
  }

  all(kind) {
    return [...this.versions.values()].map(({ version }) => version).filter((version) => version.kind === kind);
  }

  /** Does nothing if there is no object of the kind. */
  withOne(kind, use) {
    const version = this.world.dice.pick(this.all(kind));
    if (version) use(version);
  }

  put(object) {
    const { name } = this.repository;
    const version = declare(this.world, { by: name, untrusted: name === "team" }, object);
    const file = this.versions.get(version.id)?.file ?? this.world.dice.pick(FILES);
    this.versions.set(version.id, { version, file });
  }

  edit(kind, fieldsFor) {
    this.withOne(kind, (old) => this.put({ ...old, spec: { ...old.spec, ...fieldsFor(old.spec) } }));
  }

  /** `flaw` is the text of one more file. */
  push(flaw) {
    const files = new Map();
    for (const { version, file } of this.versions.values()) {
      version.text ??= textOf(version.document);
      files.set(file, (files.get(file) ?? "") + version.text);
    }
    if (flaw) files.set("flawed.yaml", flaw);
    const { world, repository, versions } = this;
    repository.push({ versions, files, flaw });
    const stamps = [...versions.values()].map(({ version }) => `${version.id}#${version.stamp}`);
    world.note(`push ${repository.name} ${repository.tip.revision}`, () => `${stamps} ${JSON.stringify(flaw)}`);
    if (world.dice.chance(0.15)) return world.count("fault: push goes unnoticed until the next poll");
    request(world, { what: `sync ${repository.name}` }, ({ sync }) => sync.syncNow(repository.name));
  }
}

function addMachine(tree, world) {
  const isTeam = tree.repository.name === "team";
  const name = `${isTeam && world.dice.chance(0.8) ? "t" : "g"}${world.dice.between(1, isTeam ? 2 : 6)}`;
  tree.put(newMachine(world, name, isTeam && world.dice.chance(0.3) ? "other" : undefined));
}

const editMachine = (tree, world) => tree.withOne("Machine", (old) => tree.put(editedMachine(world, old)));
const remove = (kind) => (tree) => tree.withOne(kind, ({ id }) => tree.versions.delete(id));

function moveManifest(tree, { dice }) {
  const moved = dice.pick([...tree.versions.values()]);
  if (moved) tree.versions.set(moved.version.id, { ...moved, file: dice.pick(FILES) });
}

function editTemplate(tree, { dice }) {
  const edit = dice.pick([{ image: "new" }, { image: "old" }, { class: "large" }, { class: "small" }]);
  tree.edit("MachineSet", ({ template }) => ({ template: { spec: { ...template.spec, ...edit } } }));
}

const TEAM_EDITS = [
  [addMachine, 4],
  [editMachine, 3],
  [remove("Machine"), 2],
  [moveManifest, 1],
];
const MAIN_EDITS = [
  ...TEAM_EDITS,
  [(tree, world) => tree.edit("MachinePool", () => ({ limits: limits(world) })), 1.5],
  [(tree, { dice }) => tree.edit("MachinePool", () => ({ taints: dice.chance(0.5) ? TAINTS : [] })), 1.5],
  [(tree, { dice }) => tree.edit("MachineClass", () => ({ cpu: dice.between(1, 3) })), 0.7],
  [(tree, world) => tree.edit("Secret", () => ({ stringData: { data: secretValue(world) } })), 0.5],
  [(tree, world) => tree.all("MachineSet").length === 0 && tree.put(newSet(world)), 1],
  [(tree, world) => tree.edit("MachineSet", () => ({ replicas: replicas(world) })), 1],
  [editTemplate, 1],
  [remove("MachineSet"), 0.3],
  [remove("Volume"), 0.5],
  [(tree, { dice }) => tree.put({ kind: "Volume", name: "shared", spec: { size: `${dice.between(1, 3)}Gi` } }), 1],
];

/** People mostly take back a commit that did not go through. */
function checkOut(world, repository) {
  const { inForce, tip } = repository;
  return new Worktree(world, repository, inForce && world.dice.chance(0.7) ? inForce : tip);
}

function edited(world, repository) {
  const tree = checkOut(world, repository);
  const edits = repository.name === "team" ? TEAM_EDITS : MAIN_EDITS;
  for (let left = world.dice.between(1, 3); left > 0; left--) world.dice.weighted(edits)(tree, world);
  return tree;
}

function flawIn(tree, world) {
  const head = "apiVersion: drover/v1\nkind: Machine\nmetadata: { name: flawed }\n";
  const twin = world.dice.pick([...tree.versions.values()]);
  return world.dice.pick([
    `${head}spec: { class: small, userData: "${secretValue(world)}\n`,
    `${head}spec: { class: small, userDate: ${secretValue(world)} }\n`,
    `${head}spec: { class: small, userData: [${secretValue(world)}] }\n`,
    `${head.replace("Machine", "Machien")}spec: { class: small }\n`,
    ...(twin ? [textOf(twin.version.document)] : []),
  ]);
}

export function pushFirstCommits(world) {
  const { dice } = world;
  const [main, team] = world.repositories.map((repository) => new Worktree(world, repository));
  for (const object of infrastructure(world)) main.put(object);
  if (dice.chance(0.3)) {
    const spec = { format: "json", url: `https://chat.invalid/${secretValue(world)}` };
    main.put({ kind: "Alert", name: "ops", spec });
  }
  if (dice.chance(0.5)) main.put(newSet(world));
  for (let left = dice.between(1, 6); left > 0; left--) addMachine(main, world);
  addMachine(team, world);
  main.push();
  team.push();
}

const anyRepository = ({ dice, repositories }) => repositories[dice.chance(0.8) ? 0 : 1];

/** Each is `[weight, action]`. */
export const COMMITS = {
  "good commit": [10, (world) => edited(world, anyRepository(world)).push()],
  "broken commit": [
    2,
    (world) => {
      const tree = edited(world, anyRepository(world));
      tree.push(flawIn(tree, world));
    },
  ],
  "sweeping commit": [
    1.5,
    (world) => {
      const tree = checkOut(world, anyRepository(world));
      const removes = world.dice.chance(0.5);
      for (const old of tree.all("Machine")) {
        if (removes) tree.versions.delete(old.id);
        else tree.put({ ...old, spec: { ...old.spec, class: old.spec.class === "small" ? "large" : "small" } });
      }
      tree.push();
    },
  ],
  "reverting commit": [
    1.5,
    (world) => {
      const repository = anyRepository(world);
      new Worktree(world, repository, world.dice.pick([...repository.commits.values()].slice(-4))).push();
    },
  ],
  "untrusted commit that reaches into a host": [
    0.7,
    (world) => {
      const tree = checkOut(world, world.repositories[1]);
      tree.put(reachingIntoHost(world));
      tree.push();
    },
  ],
};
