// The image store and the trash, with the real qemu-img. Nothing here boots.
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { QemuDriver } from "../../src/drivers/qemu/driver.ts";
import { TRASH_KEPT_MS } from "../../src/resources/trash.ts";
import { driverRig, eventually, testFolder } from "../support/guest-driver.js";
import { qemuImg } from "../support/guest-images.js";
import { diskSpec, environment, neverAborted } from "../support/guest-specs.js";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

async function open() {
  const imagesFolder = testFolder();
  const time = { now: 1e12 };
  const clock = { ...environment.clock, now: () => time.now };
  const rig = await driverRig(QemuDriver, { imagesFolder, environment: { ...environment, clock } });
  return {
    rig,
    time,
    file: (name) => path.join(imagesFolder, name),
    fetch: (image, onProgress = () => {}, signal = neverAborted) => rig.driver.fetchImage(image, onProgress, signal),
    list: (area) => fs.readdirSync(path.join(rig.folder, area)),
  };
}

async function serve(handle) {
  const server = http.createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/disk.img`;
}

test("a local file is copied once, read-only, and again when it changes", async () => {
  const { rig, file, fetch } = await open();
  const content = Buffer.concat([Buffer.alloc(3e6), Buffer.from("one"), Buffer.alloc(3e6)]);
  fs.writeFileSync(file("a.img"), content);
  expect(await fetch({ disk: "a.img" })).toBe(`sha256:${sha256(content)}`);
  const stored = path.join(rig.folder, "images", sha256(content));
  expect(fs.statSync(stored).mode & 0o777).toBe(0o400);

  await rig.reopen();
  const progress = [];
  await fetch({ disk: "a.img" }, (step) => progress.push(step));
  expect(progress).toEqual([]);
  fs.writeFileSync(file("a.img"), "two");
  expect(await fetch({ disk: "a.img" })).toBe(`sha256:${sha256("two")}`);
  expect(fs.readFileSync(stored).equals(content)).toBe(true);
  await expect(fetch({ disk: "a.img", sha256: sha256(content) })).rejects.toThrow("a.img fails its checksum");
});

test("only regular files that lie in the images folder are read", async () => {
  const { file, fetch } = await open();
  const outside = path.join(testFolder(), "outside");
  fs.writeFileSync(outside, "private");
  fs.writeFileSync(file("real.img"), "disk");
  fs.symlinkSync(outside, file("out.img"));
  fs.symlinkSync("real.img", file("latest.img"));
  expect(await fetch({ disk: "latest.img" })).toBe(`sha256:${sha256("disk")}`);
  await expect(fetch({ kernel: "out.img" })).rejects.toThrow("leads out of the --images folder");
  await expect(fetch({ disk: path.relative(file("."), outside) })).rejects.toThrow("leads out of");
  await expect(fetch({ disk: "." })).rejects.toThrow("not a regular file");
  await expect(fetch({ disk: "absent.img" })).rejects.toThrow("absent.img was not found");
  const { driver } = await driverRig(QemuDriver);
  await expect(driver.fetchImage({ disk: "real.img" }, () => {}, neverAborted)).rejects.toThrow("without --images");
});

test("a disk that names another file, or is in another format, is refused", async () => {
  const { rig, file, list } = await open();
  fs.writeFileSync(file("raw"), Buffer.alloc(2 ** 20));
  qemuImg("create", "-f", "qcow2", "-b", file("raw"), "-F", "raw", file("backed"));
  qemuImg("create", "-f", "qcow2", "-o", `data_file=${file("data")}`, file("split"), "1M");
  qemuImg("create", "-f", "vmdk", "-o", "subformat=monolithicFlat", file("flat.vmdk"), "1M");
  fs.writeFileSync(file("packed"), gzipSync("disk"));
  fs.writeFileSync(file("empty"), "");
  for (const [disk, fault] of [
    ["backed", "has a backing file"],
    ["split", "has an external data file"],
    ["flat.vmdk", "is a VMDK file"],
    ["packed", "is a gzip file"],
    ["empty", "is empty"],
  ]) {
    await expect(rig.create("web", { image: { disk } })).rejects.toThrow(`${disk} ${fault}`);
  }
  await expect(rig.create("web", {})).rejects.toThrow("needs spec.image");
  expect([...list("vms"), ...list("staging")]).toEqual([]);
});

test("callers share one download, which goes on when one of them leaves", async () => {
  const { fetch } = await open();
  const responses = [];
  const disk = await serve((_request, response) => {
    responses.push(response.writeHead(200, { "content-length": 8 }));
    response.write("half");
  });
  const image = { disk, sha256: sha256("halfrest") };
  const [progress, leaving] = [[], new AbortController()];
  const first = fetch(image, undefined, leaving.signal);
  const second = fetch(image, (step) => progress.push(step));
  await eventually(() => expect(progress).toEqual([{ bytes: 4, totalBytes: 8 }]));
  leaving.abort();
  await expect(first).rejects.toThrow();
  responses[0].end("rest");
  expect(await second).toBe(`sha256:${image.sha256}`);
  await fetch(image);
  expect(responses).toHaveLength(1);
});

test.each([
  ["fails its checksum", (response) => response.end("other")],
  ["HTTP 404", (response) => response.writeHead(404).end()],
  [
    "cannot download",
    (response) => response.writeHead(200, { "content-length": 4 }).write("d", () => response.destroy()),
  ],
])("a bad download says %j, without the URL's query, and leaves nothing", async (fault, respond) => {
  const { rig, fetch, list } = await open();
  await rig.driver.ensureDisk(diskSpec("data"));
  const disk = `${await serve((_request, response) => respond(response))}?signature=private`;
  const { message } = await fetch({ disk, sha256: sha256("disk") }).catch((error) => error);
  expect(message).toContain(fault);
  expect(message).not.toContain("private");
  expect([...list("images"), ...list("staging")]).toEqual([]);
});

test("an image stays while it is declared, in use or under a disk in the trash, which lasts seven days", async () => {
  const { rig, time, file, fetch, list } = await open();
  for (const name of ["declared", "base", "kernel", "unused"]) fs.writeFileSync(file(name), name);
  await Promise.all([fetch({ disk: "declared" }), fetch({ disk: "unused" })]);
  const [withDisk, direct] = [
    await rig.create("db", { image: { disk: "base" } }),
    await rig.create("direct", { image: { kernel: "kernel" } }),
  ];
  const disk = diskSpec("data");
  await rig.driver.ensureDisk(disk);
  const expectAfterSweep = async (names) => {
    await rig.driver.sweep([{ disk: "declared" }]);
    expect(list("images").sort()).toEqual(names.map(sha256).sort());
  };
  await expectAfterSweep(["declared", "base", "kernel"]);

  await rig.driver.removeVm(withDisk, { trash: true });
  await rig.driver.removeVm(direct, { trash: false });
  await rig.driver.removeDisk(disk.id, { trash: true });
  time.now += TRASH_KEPT_MS - 1;
  await expectAfterSweep(["declared", "base"]);
  const [trashedDisk, trashedVm] = list("trash").map((name) => path.join(rig.folder, "trash", name));
  expect(JSON.parse(fs.readFileSync(`${trashedDisk}/tags.json`))).toMatchObject({ name: disk.name });
  expect(JSON.parse(fs.readFileSync(`${trashedVm}/vm.json`)).tags).toMatchObject({ namespace: "default", name: "db" });
  expect(qemuImg("check", "-f", "qcow2", `${trashedVm}/boot.qcow2`).toString()).toContain("No errors");

  time.now += 1;
  await expectAfterSweep(["declared"]);
  expect(list("trash")).toEqual([]);
});

test("a sweep never takes the image of a vm that is being made", async () => {
  const { rig, file, list } = await open();
  fs.writeFileSync(file("base"), "base");
  let isMade = false;
  const making = rig.create("web", { image: { disk: "base" } }).finally(() => {
    isMade = true;
  });
  while (!isMade) await rig.driver.sweep([]);
  await making;
  expect(list("images")).toEqual([sha256("base")]);
});

test("nothing in a vm's folder is open to other users, and a vm whose folder was deleted is absent", async () => {
  const { rig, file } = await open();
  fs.writeFileSync(file("base"), "base");
  const id = await rig.create("web", { image: { disk: "base" }, userData: "secret" });
  const names = fs.readdirSync(rig.folder, { recursive: true });
  expect(names.filter((name) => fs.statSync(path.join(rig.folder, name)).mode & 0o077)).toEqual([]);
  expect(await rig.driver.observeVm(id)).toBeDefined();
  fs.rmSync(path.join(rig.folder, "vms", id), { recursive: true });
  expect(await rig.driver.observeVm(id)).toBeUndefined();
});

test("a long serial log is cut to its end", async () => {
  const { rig, file } = await open();
  fs.writeFileSync(file("kernel"), "kernel");
  const id = await rig.create("web", { image: { kernel: "kernel" } });
  const log = path.join(rig.folder, "vms", id, "console.log");
  fs.appendFileSync(log, `first${"x".repeat(5e6)}before`);
  await rig.driver.sweep([]);
  fs.appendFileSync(log, " after");
  const shown = await rig.logs(id);
  expect([shown.slice(0, 3), shown.slice(-12), fs.statSync(log).size]).toEqual(["xxx", "before after", 6]);
});
