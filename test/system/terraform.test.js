// The provider's life cycle, with the real programs against a real server. Each describe is one story, in order.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, test } from "vitest";
import { KINDS, Machine, MachineClass, MachinePool, Network, Secret } from "../../src/resources/registry.ts";
import { scratch, startServer, until } from "../support/server.js";
import { PROGRAMS, readLog, terraformEnv, Workspace } from "../support/terraform.js";

const EMPTY = { code: 0, changes: {}, errors: [] };
const DONE = { code: 0, errors: [] };
const WEB = { name: "web-1" };
const PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";
const VOLUMES = ['{ name = "a", ephemeral = { size = "1Gi" } }', '{ name = "b", ephemeral = { size = "2Gi" } }'];
const NICS = ["eth0", "eth1"].map((name) => `{ name = "${name}", ephemeral = { network = drover_network.lan.name } }`);

function fleet({ cpu = "2", memory = "4Gi", volumes = VOLUMES, nics = NICS, web = "", provider = "" } = {}) {
  return `
provider "drover" {
  ${provider}
}
resource "drover_machine_pool" "a" {
  name   = "a"
  driver = "simulated"
  limits = { cpu = 16 }
}
resource "drover_machine_class" "small" {
  name   = "small"
  cpu    = ${cpu}
  memory = "${memory}"
}
resource "drover_network" "lan" {
  name = "lan"
  cidr = "10.1.0.0/24"
}
resource "drover_key_pair" "admin" {
  name       = "admin"
  public_key = "${PUBLIC_KEY}\\n"
}
resource "drover_machine" "web" {
  name               = "web-1"
  class              = drover_machine_class.small.name
  volumes            = [${volumes}]
  network_interfaces = [${nics}]
  key_pairs          = [drover_key_pair.admin.name]
  user_data          = "hunter2"
  disposable         = true
  depends_on         = [drover_machine_pool.a]
  ${web}
}
`;
}

async function start(program) {
  const server = await startServer();
  const home = scratch();
  const env = { ...terraformEnv(home), DROVER_SERVER: server.url, DROVER_TOKEN: server.token };
  const tf = new Workspace(program, path.join(home, "work"), env);
  await tf.write("").mustRun("init");
  return { server, tf };
}

const saying = (expect, pattern) => [expect.objectContaining({ text: expect.stringMatching(pattern) })];

describe.concurrent.each(PROGRAMS)("%s", (program) => {
  describe("from the first apply to destroy", { concurrent: false }, () => {
    let server, tf;
    beforeAll(async () => ({ server, tf } = await start(program)));

    test("errors point at the attribute, with no server", async ({ expect }) => {
      tf.write(fleet({ memory: "lots", volumes: [VOLUMES[0], '{ name = "b" }'], provider: 'owner = "a b"' }));
      const { diagnostics } = JSON.parse((await tf.run("validate", "-json")).stdout);
      expect(diagnostics.map(({ detail }) => detail)).toEqual([expect.stringMatching(/^owner: must be/)]);
      tf.write(fleet({ memory: "lots" }));
      expect((await tf.plan()).errors).toEqual([
        { text: expect.stringMatching(/memory: must be a size/), line: '  memory = "lots"' },
      ]);
    });

    test("create waits until the machine runs, so its status feeds unknowns at any depth", async ({ expect }) => {
      tf.write(`${fleet()}
resource "drover_machine" "near" {
  name               = "near-\${drover_machine.web.status.pool}"
  labels             = { peer = drover_machine.web.status.network_interfaces[0].ip }
  class              = "small"
  pool               = drover_machine.web.status.pool
  volumes            = [{ name = "d", ephemeral = { size = "\${length(drover_machine.web.status.pool)}Gi" } }]
  network_interfaces = [for nic in drover_machine.web.status.network_interfaces : { name = nic.name, ephemeral = { network = "lan" } }]
}
data "drover_machine" "near" { name = drover_machine.near.name }
output "near" { value = data.drover_machine.near.status.state }
output "peer" { value = data.drover_machine.near.labels.peer }`);
      const plan = await tf.mustRun("plan", "-no-color", "-out=plan");
      expect(plan).toMatch(/user_data += \(sensitive value\)/);
      expect(plan).not.toContain("hunter2");
      expect(await tf.apply("plan")).toMatchObject(DONE);
      const web = await server.client.get(Machine, WEB);
      expect(tf.outputs).toEqual({ near: "Running", peer: web.status.networkInterfaces[0].ip });
      expect(web.metadata.owner).toEqual({ type: "terraform", name: "terraform" });
      expect(Object.keys(web.spec).sort().join()).toBe("class,disposable,keyPairs,networkInterfaces,userData,volumes");
      const { spec } = await server.client.get(Machine, { name: "near-a" });
      expect(spec).toMatchObject({ pool: "a", volumes: [{ ephemeral: { size: "1Gi" } }], networkInterfaces: [{}, {}] });
      expect(await tf.plan()).toMatchObject(EMPTY);
    });

    test("destroy waits until the machine is gone", async ({ expect }) => {
      expect(await tf.write(fleet()).apply()).toMatchObject({ ...DONE, changes: { "drover_machine.near": "delete" } });
      expect(await server.client.find(Machine, { name: "near-a" })).toBeUndefined();
    });

    test("other spellings, another order and spelt-out defaults plan nothing", async ({ expect }) => {
      const volumes = VOLUMES.toReversed().map((volume) => volume.replace("1Gi", "1024Mi"));
      const web = 'power = "on"\nshutdown_timeout = "1m"\nlabels = { none = null }\ntolerations = []';
      tf.write(fleet({ cpu: '"2000m"', memory: "4096Mi", volumes, nics: NICS.toReversed(), web }));
      expect(await tf.plan()).toMatchObject(EMPTY);
    });

    test("a state saved by a release with other fields plans nothing", async ({ expect }) => {
      const { state } = tf;
      const { attributes } = state.resources.find(({ name }) => name === "web").instances[0];
      for (const name of ["power", "shutdown_timeout", "tolerations"]) delete attributes[name];
      Object.assign(attributes, { retired: true, protect: null });
      attributes.volumes[0].retired = true;
      writeFileSync(tf.stateFile, JSON.stringify(state));
      expect(await tf.write(fleet()).plan("-refresh=false")).toMatchObject(EMPTY);
    });

    test("a volume put in front changes the machine in place and keeps the others", async ({ expect }) => {
      const uids = async () =>
        (await server.drover(["get", "volumes/web-1-b", "-o", "json"])).stdout.match(/"uid": ".*"/g);
      const before = await uids();
      tf.write(fleet({ volumes: ['{ name = "c", ephemeral = { size = "5Gi" } }', ...VOLUMES] }));
      expect(await tf.apply()).toMatchObject({ ...DONE, changes: { "drover_machine.web": "update" } });
      expect(await uids()).toEqual(before);
    });

    test("a shrinking disk is refused in the plan, and a restart is warned of", async ({ expect }) => {
      const plan = await tf.write(fleet({ memory: "2Gi", volumes: [VOLUMES[1].replace("2Gi", "1Gi")] })).plan();
      expect(plan.errors).toEqual(saying(expect, /volumes\[0\]\.ephemeral\.size: cannot shrink from 2Gi to 1Gi/));
      expect(plan.warnings).toEqual(saying(expect, /memory of MachineClass small restarts/));
    });

    test("drift shows in the plan, even in an omitted attribute, and an apply undoes it", async ({ expect }) => {
      await server.client.patch(Machine, WEB, { spec: { power: "Off" } }, { force: true });
      expect(await tf.write(fleet()).apply()).toMatchObject({ ...DONE, changes: { "drover_machine.web": "update" } });
      expect((await server.client.get(Machine, WEB)).status.state).toBe("Running");
    });

    test("an object deleted outside plans a create", async ({ expect }) => {
      await server.client.delete(Machine, WEB, { force: true });
      expect(await tf.apply()).toMatchObject({ ...DONE, changes: { "drover_machine.web": "create" } });
    });

    test("only an immutable field forces replacement", async ({ expect }) => {
      const web = 'power = "Off"\nlabels = { a = "b" }\npool_selector = { zone = "z" }\nshutdown_timeout = "5s"';
      expect((await tf.write(fleet({ web })).plan()).changes).toEqual({ "drover_machine.web": "update" });
      const { uid } = tf.instance("drover_machine.web").attributes;
      tf.write(`${fleet({ web: "image = drover_image.os.name" })}
resource "drover_image" "os" {
  name = "os"
  disk = "os.qcow2"
}`);
      expect((await tf.plan()).changes).toEqual({ "drover_image.os": "create", "drover_machine.web": "replace" });
      expect(await tf.write(fleet().replace('"web-1"', '"web-2"')).apply()).toMatchObject(DONE);
      expect(tf.instance("drover_machine.web").attributes).toMatchObject({
        id: "default/web-2",
        uid: expect.not.stringMatching(uid),
      });
    });

    test("any other failure to read is an error, and keeps the state", async ({ expect }) => {
      const { resources } = tf.state;
      const { code, errors } = await tf.write(fleet({ provider: 'token = "wrong"' })).apply();
      expect([code, errors[0].text]).toEqual([1, expect.stringMatching(/^Cannot read /)]);
      expect(tf.state.resources).toEqual(resources);
    });

    test("import takes back what left the state, with an empty plan", async ({ expect }) => {
      tf.write(fleet({ memory: "4096Mi", volumes: VOLUMES.toReversed() }).replace('"web-1"', '"web-2"'));
      await tf.mustRun("state", "rm", "drover_machine.web", "drover_machine_class.small");
      const { errors } = await tf.apply();
      expect(errors).toEqual(saying(expect, /MachineClass small already exists\n.*import it with the id small/));
      await tf.mustRun("import", "drover_machine_class.small", "small");
      await tf.mustRun("import", "drover_machine.web", "default/web-2");
      expect(await tf.plan()).toMatchObject(EMPTY);
    });

    test("destroy leaves nothing", async ({ expect }) => {
      expect(await tf.apply("-destroy")).toMatchObject(DONE);
      for (const kind of KINDS) expect((await server.client.list(kind)).items).toEqual([]);
    });
  });

  describe("among other writers", { concurrent: false }, () => {
    const secret = (value, provider = "") =>
      `provider "drover" {\n${provider}\n}\nresource "drover_secret" "s" {\nname = "s"\nstring_data = { Key = "${value}" }\n}\n`;
    const pending = (timeouts) =>
      `resource "drover_machine" "m" {\nname = "m"\nclass = "missing"\ndisposable = true\ntimeouts {\n${timeouts}\n}\n}\n`;
    const S = { name: "s" };
    let server, tf;
    beforeAll(async () => ({ server, tf } = await start(program)));

    test("a timeout says why the machine is pending, and keeps it in the state", async ({ expect }) => {
      const { errors } = await tf.write(pending('create = "500ms"')).apply();
      expect(errors).toEqual(saying(expect, /Machine m is not ready: timed out after 500ms\n.*MachineClass missing/));
      const { metadata } = await server.client.get(Machine, { name: "m" });
      expect(tf.instance("drover_machine.m")).toMatchObject({ status: "tainted", attributes: { uid: metadata.uid } });
    });

    test("Ctrl-C during a create strands nothing", async ({ expect }) => {
      const former = tf.instance("drover_machine.m").attributes.uid;
      const applying = tf.write(pending("")).run("apply", "-json", "-auto-approve");
      const uidNow = async () => (await server.client.find(Machine, { name: "m" }))?.metadata.uid ?? former;
      await until(async () => (await uidNow()) !== former);
      process.kill(-applying.child.pid, "SIGINT");
      expect(readLog(await applying).code).toBe(1);
      expect(tf.instance("drover_machine.m").attributes.uid).toBe(await uidNow());
      expect(await tf.write(secret("one")).apply()).toMatchObject(DONE);
      expect((await server.client.list(Machine)).items).toEqual([]);
    });

    test("an object with another owner is refused by name, unless adopted", async ({ expect }) => {
      const { errors } = await tf.write(secret("two", 'owner = "other"')).apply();
      expect(errors).toEqual(saying(expect, /^Secret s is owned by Terraform configuration terraform\n/));
      expect(await tf.write(secret("one", 'owner = "other"\nadopt = true')).apply()).toMatchObject(DONE);
      expect(await server.client.get(Secret, S)).toMatchObject({
        metadata: { owner: { name: "other" } },
        spec: { stringData: { Key: "one" } },
      });
    });

    test("an object with the same name but another uid is never changed or destroyed", async ({ expect }) => {
      await tf.write(secret("two", 'owner = "other"')).mustRun("plan", "-out=plan");
      const writer = { terraform: "other" };
      const { apiVersion, kind, spec } = await server.client.delete(Secret, S, writer);
      const { metadata } = await server.client.create(Secret, { apiVersion, kind, metadata: S, spec }, writer);
      expect((await tf.apply("plan")).errors).toEqual(saying(expect, /^Cannot change Secret s/));
      expect(await tf.plan()).toMatchObject({
        changes: { "drover_secret.s": "create" },
        warnings: saying(expect, /different object/),
      });
      expect(await tf.apply("-destroy", "-refresh=false")).toMatchObject(DONE);
      expect(await server.client.get(Secret, S)).toMatchObject({
        metadata: { uid: metadata.uid, generation: 1 },
        spec,
      });
    });

    test("a machine that drover has moved plans nothing", async ({ expect }) => {
      const declare = (kind, name, spec) =>
        server.client.create(kind, { apiVersion: "drover/v1", kind: kind.kind, metadata: { name }, spec });
      await declare(MachineClass, "small", { cpu: 1, memory: "1Gi" });
      await declare(MachinePool, "old", { driver: "simulated" });
      tf.write('resource "drover_machine" "m" {\nname = "m"\nclass = "small"\n}\n');
      expect(await tf.apply()).toMatchObject(DONE);
      expect(tf.instance("drover_machine.m").attributes.status.pool).toBe("old");
      await declare(MachinePool, "new", { driver: "simulated" });
      await server.client.patch(
        MachinePool,
        { name: "old" },
        { spec: { taints: [{ key: "k", effect: "NoExecute" }] } },
      );
      await until(async () => (await server.client.get(Machine, { name: "m" })).status.pool === "new");
      expect(await tf.plan()).toMatchObject(EMPTY);
      await tf.mustRun("state", "rm", "drover_machine.m");
    });

    test("import blocks generate a configuration that plans no change", async ({ expect }) => {
      tf.write('provider "drover" { owner = "other" }\nimport {\nto = drover_network.n\nid = "lab/n"\n}\n');
      const network = {
        apiVersion: "drover/v1",
        kind: "Network",
        metadata: { name: "n", namespace: "lab" },
        spec: { cidr: "10.9.0.0/24" },
      };
      await server.client.create(Network, network, { terraform: "other" });
      expect((await tf.plan("-generate-config-out=found.tf")).changes).toEqual({ "drover_network.n": "import" });
      expect(readFileSync(path.join(tf.folder, "found.tf"), "utf8")).toMatch(/cidr += "10.9.0.0\/24"/);
    });
  });
});
