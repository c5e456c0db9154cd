// The real kubectl against one real server that has default flags and follows a Git repository.
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { LAST_APPLIED } from "../../src/resources/last-applied.ts";
import { toWritten } from "../../src/resources/manifest.ts";
import { KINDS, Machine, Secret } from "../../src/resources/registry.ts";
import { callerWith, holder } from "../support/access.js";
import { git, makeRepository, writeFiles } from "../support/git.js";
import { kubectlWith } from "../support/kubectl.js";
import { attachments, machine, machineClass, machineSet, manifest, network, pool } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";

const base64 = (text) => Buffer.from(text).toString("base64");
const disk = (name, size = "1Gi") => ({ name, ephemeral: { size } });
const coreSecret = (name, fields) => ({ apiVersion: "v1", kind: "Secret", metadata: { name }, ...fields });
const DECLARED = machine("declared", {}, { namespace: "git" });

let server;
let kubectl;
const specOf = async (name, namespace) => (await server.client.get(Machine, { name, namespace })).spec;

beforeAll(async () => {
  const folder = scratch();
  makeRepository(folder);
  const work = path.join(folder, "work");
  writeFiles(work, { "fleet.yaml": [machineClass(), pool(), network(), DECLARED] });
  git(work, "add", ".");
  git(work, "commit", "-m", "Declare");
  server = await startServer({ args: ["--repo", work] });
  kubectl = await kubectlWith(["--data", server.data]);
  const shop = (name, tier, spec) => machine(name, spec, { namespace: "shop", labels: { tier } });
  await server.client.apply([shop("a", "web"), shop("b", "web"), shop("c", "db", { class: "absent" })]);
  await kubectl("wait -n shop --for=condition=Ready machine/a machine/b");
});

describe.concurrent("looking", () => {
  test("discovery names every kind, and the server's version", async () => {
    const resources = await kubectl("api-resources");
    for (const { plural, kind, namespaced } of KINDS)
      expect(resources).toMatch(new RegExp(`^${plural} .*drover/v1 +${namespaced} +${kind}$`, "m"));
    expect((await kubectl("api-versions")).split("\n")).toEqual(expect.arrayContaining(["drover/v1", "v1"]));
    expect((await kubectl.json("version")).serverVersion.gitVersion).toContain("drover");
    expect(await kubectl("get ns -o name")).toContain("namespace/shop\n");
  });

  test("get shows a machine's state and pool, and why it waits", async () => {
    const table = await kubectl("get vms -n shop");
    expect(table).toMatch(/^NAME +STATE +POOL +CLASS +ADDRESSES +AGE +MESSAGE\na +Running +rack-1/);
    expect(table).toMatch(/^c +Pending +<none> +absent .*MachineClass absent/m);
    expect(await kubectl("get machine declared -n git -o wide")).toMatch(/OWNER.*\n.*Source default/);
    expect(await kubectl("get machines -A --show-labels")).toMatch(/^git +declared .*^shop +a .*tier=web$/ms);
    expect(await kubectl("get pools,machineclasses,sources")).toMatch(/machinepool.drover\/rack-1 +simulated/);
    expect(await kubectl("get all -n shop -o name")).toContain("machine.drover/a\n");
  });

  test("get selects, sorts, pages and prints data", async () => {
    const names = async (flags) => (await kubectl(`get machines -n shop --no-headers ${flags}`)).match(/^\w+/gm);
    expect(await names("-l tier=web")).toEqual(["a", "b"]);
    expect(await names("--field-selector status.state=Pending")).toEqual(["c"]);
    expect(await names("--chunk-size 1")).toEqual(["a", "b", "c"]);
    expect(await names("--sort-by .spec.class")).toEqual(["c", "a", "b"]);
    expect((await kubectl.json("get machines -n shop --chunk-size 2")).items).toHaveLength(3);
    expect(await kubectl("get machine a -n shop -o yaml")).toContain("\n  state: Running\n");
    expect(await kubectl.refused("get machine none -n shop")).toContain("(NotFound): Machine shop/none was not found");
  });

  test("get -w prints a row for each change", async ({ onTestFinished }) => {
    const named = { name: "seen", namespace: "watched" };
    await server.client.apply([machine("seen", {}, named)]);
    const watches = ["get vms -n watched -w", "get vm seen -n watched -w"].map((words) => kubectl.start(words));
    onTestFinished(() => Promise.all(watches.map(({ child, ended }) => child.kill() && ended)));
    await until(() => watches.every(({ stdout }) => /seen +Running/.test(stdout)));
    await server.client.patch(Machine, named, { spec: { power: "Off" } });
    await until(() => watches.every(({ stdout }) => /seen +Stopped/.test(stdout)));
  });

  test("describe and events show what happened to an object", async () => {
    expect(await kubectl("describe machine a -n shop")).toMatch(
      /State: +Running.*Events:\n.*Normal +\w+ +\d+\w+ +drover/s,
    );
    expect(await kubectl("describe source default")).toMatch(/Events:\n.*Normal/s);
    expect(await kubectl("events -n shop --for machine/a")).toMatch(/Normal .*Machine\/a /);
    expect(await kubectl("get events -n shop")).toMatch(/^LAST SEEN +TYPE +REASON +OBJECT +MESSAGE\n.*machine\/b/s);
  });

  test("explain reaches nested fields", async () => {
    expect(await kubectl("explain machine")).toContain(Machine.description);
    expect(await kubectl("explain vm.spec.volumes.ephemeral")).toMatch(/size\t<string> -required-/);
    expect(await kubectl("explain machineset.spec.template.spec.power")).toMatch(/On\s+Off.*Default: On/s);
    expect(await kubectl("explain secret.stringData")).toContain("map[string]string");
  });
});

describe.concurrent("changing", () => {
  test.for(["", " --server-side"])("apply%s drops the fields that left the file, and keeps others'", async (mode) => {
    const name = mode ? "on-server" : "on-client";
    const first = [machine(name, { ...attachments, hostname: "old" }, { labels: { a: "1" } })];
    const second = [machine(name, { volumes: [disk("logs"), disk("scratch")] })];
    expect(await kubectl.try(`diff${mode} -f -`, first)).toMatchObject({ code: 1, stderr: "" });
    await kubectl(`apply${mode} --dry-run=server -f -`, first);
    expect(await server.client.find(Machine, { name })).toBeUndefined();
    await kubectl(`apply${mode} -f -`, first);
    await kubectl(`wait --for=jsonpath={.status.state}=Running machine/${name}`);
    await server.client.patch(Machine, { name }, { spec: { disposable: true }, metadata: { labels: { b: "2" } } });
    expect(await kubectl(`diff${mode} -f -`, first)).toBe("");
    const { code, stdout } = await kubectl.try(`diff${mode} -f -`, second);
    expect([code, stdout]).toEqual([1, expect.stringContaining("\n-  hostname: old\n")]);
    expect(stdout).not.toMatch(/^[-+].*(resourceVersion|apiVersion)/m);
    await kubectl(`apply${mode} -f -`, second);
    const { spec, metadata } = await server.client.get(Machine, { name });
    expect([spec, metadata.labels]).toEqual([{ ...second[0].spec, disposable: true }, { b: "2" }]);
  });

  test("apply takes a kustomization, a Namespace, an unquoted Off and its own listing", async () => {
    const folder = scratch();
    writeFiles(folder, {
      "kustomization.yaml": "namespace: built\nresources: [all.yaml]\n",
      "all.yaml": [
        { apiVersion: "v1", kind: "Namespace", metadata: { name: "built" } },
        machine("k", { userData: "x" }),
      ],
    });
    expect(await kubectl(`apply -k ${folder}`)).toBe("namespace/built unchanged\nmachine.drover/k created\n");
    expect(await kubectl(`apply -k ${folder}`)).toContain("machine.drover/k unchanged");
    await kubectl("wait -n built --for=condition=Ready vm/k");
    await kubectl("apply -f -", await kubectl("get machines -n built -o yaml"));
    expect((await specOf("k", "built")).userData).toBe("x");
    const off = "apiVersion: drover/v1\nkind: Machine\nmetadata: { name: idle }\nspec:\n  class: small\n  power: Off\n";
    expect((await kubectl.json("create -f -", off)).spec.power).toBe("Off");
    expect(await kubectl.refused("create -f -", off)).toContain("AlreadyExists");
    expect(await kubectl("create namespace fresh")).toBe("namespace/fresh created\n");
  });

  test("another manager's server-side apply drops none of the first one's fields", async () => {
    await kubectl("apply --server-side -f -", [machine("shared", { hostname: "kept" })]);
    const second = (spec) => kubectl("apply --server-side --field-manager=ci -f -", [{ ...machine("shared"), spec }]);
    await second({ power: "Off" });
    await second({ disposable: true });
    expect(await specOf("shared")).toEqual({ class: "small", hostname: "kept", disposable: true });
  });

  test("a bad manifest is refused with its object, field and cause", async () => {
    const misspelt = [{ ...machine("bad"), spec: { class: "small", powr: "On" } }];
    expect(await kubectl.refused("apply -f -", misspelt)).toContain(
      'The Machine "bad" is invalid: spec.powr: unknown field "powr"; did you mean power?',
    );
  });

  test("edit, label, annotate and each type of patch change a machine", async () => {
    await server.client.apply([machine("edited", { volumes: [disk("one"), disk("two")] })]);
    const patch = (type, body) => kubectl(["patch", "vm", "edited", ...type, "-p", JSON.stringify(body)]);
    await kubectl("edit vm edited", "", { KUBE_EDITOR: "sed -i 's/^  class: small/&\\n  hostname: typed/'" });
    await kubectl("label vm edited app=web");
    await kubectl("annotate vm edited note=hello");
    await patch(["--type=merge"], { spec: { power: "Off" } });
    await patch(["--type=json"], [{ op: "add", path: "/spec/volumes/-", value: disk("three") }]);
    await patch([], { spec: { volumes: [{ name: "one", $patch: "delete" }, disk("two", "2Gi"), disk("four")] } });
    const { spec, metadata } = await server.client.get(Machine, { name: "edited" });
    const volumes = [disk("two", "2Gi"), disk("three"), disk("four")];
    expect(spec).toEqual({ class: "small", hostname: "typed", power: "Off", volumes });
    expect([metadata.labels, metadata.annotations]).toEqual([{ app: "web" }, { note: "hello" }]);
  });

  test("scale sizes a set, and delete waits until it has gone", async () => {
    await server.client.apply([machineSet("workers", {}, { namespace: "sets" })]);
    await kubectl("scale -n sets machineset workers --replicas=3");
    await kubectl("wait -n sets --for=jsonpath={.status.readyReplicas}=3 set/workers");
    expect(await kubectl.refused("scale -n sets set workers --current-replicas=2 --replicas=0")).toContain("was 3");
    await kubectl("scale -n sets set workers --current-replicas=3 --replicas=0");
    expect((await kubectl.json("get -n sets set workers")).spec.replicas).toBe(0);
    expect(await kubectl.refused("delete -n sets set workers --cascade=orphan")).toContain("cannot be honoured");
    await kubectl("delete -n sets set workers --dry-run=server");
    const waiting = kubectl("wait -n sets --for=delete set/workers");
    await kubectl("delete -n sets set workers");
    await waiting;
    expect((await kubectl.json("get -n sets sets,machines")).items).toEqual([]);
  });

  test("an object that Git owns is refused with its owner and file, and shows no difference from that file", async () => {
    const changed = [machine("declared", { power: "Off" }, { namespace: "git" })];
    const writes = ["apply -f -", "apply --server-side -f -", "replace -f -", "delete -f -", "label -f - a=b"];
    for (const complaint of await Promise.all(writes.map((words) => kubectl.refused(words, changed))))
      expect(complaint).toContain("is owned by Source default (fleet.yaml)");
    expect(await kubectl("diff -f -", [DECLARED])).toBe("");
    expect(await specOf("declared", "git")).toEqual(DECLARED.spec);
  });

  test("core Secrets are applied, compared, read and created", async () => {
    const data = async (name) => (await kubectl.json(`get secret ${name}`)).data;
    const first = [coreSecret("db", { type: "Opaque", stringData: { user: "ann", old: "x" } })];
    await kubectl("apply -f -", first);
    expect(await kubectl("diff -f -", first)).toBe("");
    await kubectl(["patch", "secret", "db", "-p", '{"stringData":{"extra":"y"}}']);
    await kubectl("apply -f -", [coreSecret("db", { stringData: { user: "bob" } })]);
    expect(await data("db")).toEqual({ user: base64("bob"), extra: base64("y") });
    await kubectl("create secret generic made --from-literal=key=välue");
    expect(await data("made")).toEqual({ key: base64("välue") });
    expect(await kubectl("describe secret made")).toMatch(/key: +6 bytes/);
    await server.client.apply([manifest("Secret", "native", { stringData: { a: "b" } })]);
    await kubectl("label secret native a=b");
    expect((await server.client.get(Secret, { name: "native" })).spec).toEqual({ stringData: { a: "b" } });
  });

  test.for(["", " --server-side"])("IronCore's manifests go through apply%s, diff and delete", async (mode) => {
    const name = mode ? "iron-server" : "iron-client";
    const compute = (kind, fields) => ({
      apiVersion: "compute.ironcore.dev/v1alpha1",
      kind,
      metadata: { name },
      ...fields,
    });
    const files = (spec) => [
      compute("MachineClass", { capabilities: { cpu: 1, memory: "1Gi" } }),
      compute("Machine", { spec: { machineClassRef: { name }, ...spec } }),
    ];
    const first = files({
      guestConfig: { hostname: "old" },
      volumes: [{ name: "tmp", emptyDisk: { sizeLimit: "1Gi" } }],
    });
    await kubectl(`apply${mode} -f -`, first);
    await kubectl("wait --for=condition=Ready -f -", first);
    await kubectl(`patch vm ${name} -p {"spec":{"disposable":true}}`);
    expect(await kubectl(`diff${mode} -f -`, first)).toBe("");
    expect(await kubectl.try(`diff${mode} -f -`, files())).toMatchObject({ code: 1, stderr: "" });
    await kubectl(`apply${mode} -f -`, files({ power: "Off" }));
    expect(await specOf(name)).toEqual({ class: name, power: "Off", disposable: true });
    expect(await kubectl.refused(`apply${mode} -f -`, files({ efiVars: [{ name: "a" }] }))).toContain("spec.efiVars");
    const partial = `patch machines.compute.ironcore.dev ${name} -p {"spec":{"power":"On"}}`;
    expect(await kubectl.refused(partial)).toContain("machines.drover");
    await kubectl("delete -f -", first.toReversed());
    expect(await server.client.find(Machine, { name })).toBeUndefined();
  });
});

describe("access", () => {
  const TEAM = { namespace: "team" };
  const vault = (userData) => [machine("vault", { userData }, TEAM)];
  const as = async (role) => {
    const { token } = await holder(server, role, role, { namespaces: ["team"] });
    return kubectlWith(["-n", "team"], { DROVER_SERVER: server.url, DROVER_TOKEN: token });
  };

  test("what was applied leaks into no list, plan, audit record or file", async () => {
    const secrets = [
      coreSecret("core", { stringData: { a: "hunter2" }, data: { b: base64("hunter2") } }),
      toWritten(manifest("Secret", "own", { stringData: { a: "hunter2" } }, TEAM)),
    ];
    await kubectl("apply -n team -f -", [...vault("hunter2"), ...secrets]);
    await kubectl("apply --server-side -f -", [machineSet("vaults", { spec: { userData: "hunter2" } }, TEAM)]);
    const exported = await kubectl.json("get vm vault -n team");
    expect(exported.metadata.annotations[LAST_APPLIED]).toContain("hunter2");
    const call = callerWith(server, server.token);
    const copy = { ...exported, metadata: { ...exported.metadata, name: "copy" } };
    expect((await call("POST", "/apply", { items: [copy] })).status).toBe(200);
    const answers = [
      call("POST", "/plan?asApply=true", { items: vault("other") }),
      call("GET", "/audit"),
      call("GET", "/machines"),
    ];
    const texts = [
      ...(await Promise.all(answers)).map(({ text }) => text),
      await kubectl("get vms,sets,secrets,secrets.drover,machines.compute.ironcore.dev,events -n team -o yaml"),
      (await kubectl.try("get secrets,vms -n team -v=9")).stderr,
      ...readdirSync(server.data)
        .filter((name) => name.startsWith("store.db"))
        .map((name) => readFileSync(path.join(server.data, name), "latin1")),
    ];
    expect(texts.filter((text) => text.includes("hunter2") || text.includes(base64("hunter2")))).toEqual([]);
    expect(JSON.parse(texts[1]).items).toContainEqual(
      expect.objectContaining({ action: "create", object: "Machine/team/vault" }),
    );
  });

  test("an editor keeps to its namespace, and can neither read nor guess a sensitive value", async () => {
    const editor = await as("editor");
    expect(await editor("get vm/vault secret/core -o yaml")).not.toMatch(/hunter2|aHVudGVy/);
    expect(await editor("get vms -A")).not.toContain("shop");
    expect(await editor("get ns -o name")).toBe("namespace/team\n");
    expect(await editor.refused("get vms -n shop")).toContain("good only in the namespaces team");
    expect(await editor.refused("create secret generic mine")).toContain("only an admin");
    const json = (operation) => ["patch", "vm", "vault", "--type=json", "-p", JSON.stringify([operation])];
    expect(await editor.refused(json({ op: "copy", from: "/spec/userData", path: "/spec/hostname" }))).toContain(
      "leads to nothing",
    );
    await editor("apply -f -", await editor("get vm vault -o yaml"));
    await editor(json({ op: "add", path: "/spec/power", value: "Off" }));
    expect(await specOf("vault", "team")).toMatchObject({ power: "Off", userData: "hunter2" });
    await editor("wait --for=jsonpath={.status.state}=Stopped vm/vault");
    expect([await editor("diff -f -", vault("hunter2")), await editor("diff -f -", vault("wrong"))]).toEqual(["", ""]);
  });

  test.each(["", " --server-side"])("apply%s of a listing keeps the values that it left out", async (mode) => {
    const namespace = mode ? "relisted-server" : "relisted-client";
    await kubectl(`apply${mode} -n ${namespace} -f -`, [coreSecret("db", { stringData: { a: "1" } })]);
    await server.client.patch(Secret, { name: "db", namespace }, { data: { b: base64("2") } });
    await kubectl(`wait --for=condition=Ready secret/db -n ${namespace}`);
    await kubectl(`apply${mode} -f -`, await kubectl(`get secrets -n ${namespace} -o yaml`));
    const { spec } = await server.client.get(Secret, { name: "db", namespace });
    expect(spec.data).toEqual({ a: base64("1"), b: base64("2") });
  });

  test("a viewer may diff, which answers no guess, and not write", async () => {
    const viewer = await as("viewer");
    const guess = (a) => viewer("diff -f -", [coreSecret("own", { stringData: { a } })]);
    expect([await guess("hunter2"), await guess("wrong")]).toEqual(["", ""]);
    const more = [machine("more", {}, TEAM)];
    expect(await viewer.try("diff -f -", more)).toMatchObject({ code: 1, stderr: "" });
    expect(await viewer.refused("apply -f -", more)).toContain("may only read and plan");
    expect(await viewer.refused("delete vm vault")).toContain("may only read and plan");
    expect(await server.client.find(Machine, { name: "more", ...TEAM })).toBeUndefined();
  });
});
