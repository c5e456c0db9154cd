import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { declaredValues, manifestOf } from "../../provider/objects.ts";
import { planChange } from "../../provider/plan.ts";
import { decode, encode, UNKNOWN } from "../../provider/plugin/encoding.ts";
import { showPath } from "../../provider/problems.ts";
import { resourceTypeOf } from "../../provider/schema/resource-type.ts";
import { wireSchemas } from "../../provider/schema/wire-schema.ts";
import { validateResource } from "../../provider/validate.ts";
import { withDefaults } from "../../provider/values.ts";
import { bytes, field, namedList, word } from "../../src/resources/field.ts";
import { defineKind } from "../../src/resources/kind.ts";
import { KINDS, Machine, MachineClass, Secret } from "../../src/resources/registry.ts";
import { terraformType } from "../../src/resources/terraform-names.ts";

const OURS = { owner: "us", destroying: false };
const machine = resourceTypeOf(Machine);
const WEB = { name: "web", class: "small" };

function inventedKind(spec) {
  return defineKind({
    kind: "TapeDrive",
    namespaced: false,
    description: "",
    spec: z.strictObject(spec),
    status: z.object({}),
  });
}

const slot = z.strictObject({
  name: z.string(),
  serialNumber: field(z.string().optional(), "", { change: "immutable" }),
  size: field(bytes(1).prefault("1Gi"), ""),
});
const drive = resourceTypeOf(
  inventedKind({
    slots: field(namedList(slot, 9), "", { listKey: "name" }),
    motor: field(
      z.strictObject({ make: field(word("A", "B").default("A"), "", { change: "immutable" }) }).prefault({}),
      "",
    ),
  }),
);

function applied(type, config) {
  return { ...planChange(type, null, config, OURS).state, id: "x", uid: "u", status: { pool: "a" } };
}

const replacedFor = (type, before, after) =>
  planChange(type, applied(type, before), after, OURS).replaceFor?.map(showPath) ?? [];

test("every kind has a resource and a data source", () => {
  const { resources, dataSources } = wireSchemas(KINDS);
  expect(Object.keys(resources)).toEqual(KINDS.map(terraformType));
  expect(Object.keys(dataSources)).toEqual(Object.keys(resources));
  expect(resources).toHaveProperty("drover_network_interface");
});

test("a kind that nobody has declared yet needs no code", () => {
  const { attributes } = wireSchemas([drive.kind]).resources.drover_tape_drive.block;
  expect(attributes.find(({ name }) => name === "slots").nested).toMatchObject({
    nesting: "list",
    attributes: [
      { name: "name", required: true },
      { name: "serial_number", optional: true, computed: false },
      { name: "size", optional: true, computed: true },
    ],
  });
});

test("a field that Terraform could not take fails the build by name", () => {
  expect(() => resourceTypeOf(inventedKind({ count: z.int() }))).toThrow("cannot have a field named count");
  expect(() => resourceTypeOf(inventedKind({ blob: z.unknown() }))).toThrow("the field blob has a type");
});

const [a, b] = [
  { name: "a", serial_number: "1" },
  { name: "b", serial_number: "2" },
];
test.each([
  ["a moved item", { slots: [b, { ...a, size: "2Gi" }] }, []],
  ["a removed item", { slots: [b] }, []],
  ["a respelt immutable field", { slots: [a, b], motor: { make: "a" } }, []],
  ["an immutable field of an item", { slots: [{ ...b, serial_number: "1" }, a] }, ["slots"]],
  ["a nested immutable field", { slots: [a, b], motor: { make: "B" } }, ["motor.make"]],
  ["an unknown object around one", { slots: [a, b], motor: UNKNOWN }, ["motor"]],
  ["an unknown list around one", { slots: UNKNOWN }, ["slots"]],
  ["an unknown mutable field", { slots: [a, { ...b, size: UNKNOWN }] }, []],
])("replacement for %s", (_, after, paths) => {
  expect(replacedFor(drive, { name: "d", slots: [a, b] }, { name: "d", ...after })).toEqual(paths);
});

test("name, namespace and image replace a machine, and unknown volumes do not", () => {
  expect(replacedFor(machine, WEB, { ...WEB, name: "w", namespace: "n", image: UNKNOWN })).toEqual([
    "name",
    "namespace",
    "image",
  ]);
  expect(replacedFor(machine, WEB, { ...WEB, namespace: "default", class: UNKNOWN, volumes: UNKNOWN })).toEqual([]);
});

test("status stays known only while the spec is as it was", () => {
  const prior = applied(machine, WEB);
  const planned = (change) => planChange(machine, prior, { ...WEB, ...change }, OURS).state;
  expect(planned({ labels: { a: UNKNOWN }, timeouts: { create: "1m" } }).status).toBe(prior.status);
  expect(planned({ power: "Off" })).toMatchObject({ status: UNKNOWN, uid: "u", id: "x" });
});

test("a default that a release adds plans nothing", () => {
  const [before, after] = [z.string().optional(), z.string().default("fast")].map((speed) =>
    resourceTypeOf(inventedKind({ speed })),
  );
  const upgraded = withDefaults(after.state, applied(before, { name: "d" }));
  expect(planChange(after, upgraded, { name: "d" }, OURS).state).toEqual(upgraded);
});

test("any order and spelling of the same volumes plans nothing", () => {
  const volumes = (sizes, spell) => sizes.map((size) => ({ name: `v${size}`, ephemeral: { size: spell(size) } }));
  const orders = fc
    .uniqueArray(fc.integer({ min: 1, max: 99 }), { maxLength: 16 })
    .chain((sizes) => fc.tuple(fc.constant(sizes), fc.shuffledSubarray(sizes, { minLength: sizes.length })));
  const property = fc.property(orders, ([sizes, shuffled]) => {
    const prior = applied(machine, { ...WEB, volumes: volumes(sizes, (size) => `${size}Gi`) });
    const config = { ...WEB, volumes: volumes(shuffled, (size) => String(size * 2 ** 30)) };
    expect(planChange(machine, prior, config, OURS).state).toEqual(prior);
  });
  fc.assert(property, { seed: 1 });
});

test("only what was declared is written, with users' keys as they are", () => {
  const config = {
    ...WEB,
    protect: false,
    pool_selector: { diskType: "ssd", none: null },
    tolerations: [{ key: "k" }],
  };
  expect(manifestOf(machine, applied(machine, config), config).spec).toEqual({
    class: "small",
    protect: false,
    poolSelector: { diskType: "ssd" },
    tolerations: [{ key: "k" }],
  });
});

test("a value that ignore_changes kept is written, though the configuration lacks it", () => {
  expect(manifestOf(machine, applied(machine, { ...WEB, power: "Off" }), WEB).spec.power).toBe("Off");
});

test("a quantity that is a number reaches the API as one, and comes back as text", () => {
  const type = resourceTypeOf(MachineClass);
  const manifest = manifestOf(type, { name: "c", cpu: "0.5", memory: "1Gi", resources: { gpu: "2" } });
  expect(manifest.spec).toEqual({ cpu: 0.5, memory: "1Gi", resources: { gpu: 2 } });
  expect(declaredValues(type, manifest).cpu).toBe("0.5");
});

test("an unknown passes validation at any depth, and hides no fault beside it", () => {
  const volumes = [UNKNOWN, { name: UNKNOWN, ephemeral: UNKNOWN }, { name: "v", ephemeral: { size: UNKNOWN } }];
  const config = {
    name: UNKNOWN,
    class: UNKNOWN,
    labels: { a: UNKNOWN },
    key_pairs: [UNKNOWN],
    volumes,
    timeouts: { read: UNKNOWN },
  };
  expect(validateResource(machine, decode(encode(config)))).toEqual([]);
  expect(validateResource(machine, { ...config, power: "maybe" })).toMatchObject([
    { detail: "power: must be one of On, Off" },
  ]);
});

test.each([
  [
    {
      volumes: [
        { name: "a", volume: "x" },
        { name: "b", ephemeral: { size: "1" } },
      ],
    },
    "volumes[1].ephemeral.size",
    "must be a size",
  ],
  [{ network_interfaces: [{ name: "a" }] }, "network_interfaces[0]", "exactly one of ephemeral and network_interface"],
  [{ user_data: "x", user_data_from: { secret: "s", key: "k" } }, "user_data_from", "together with user_data"],
  [{ key_pairs: [null] }, "key_pairs[0]", "must be text"],
  [{ name: "Web" }, "name", "lower-case"],
  [{ labels: { a: "b c" } }, "labels", "must be letters"],
  [{ timeouts: { create: "5" } }, "timeouts.create", "must be a duration"],
])("an error in %j points at its attribute", (fields, path, cause) => {
  const found = validateResource(machine, { ...WEB, ...fields }).map((each) => [showPath(each.path), each.detail]);
  expect(found).toEqual([[path, expect.stringContaining(cause)]]);
});

test("an error in a secret does not repeat it", () => {
  const found = validateResource(resourceTypeOf(Secret), { name: "s", data: { key: "hunter2!" } });
  expect(found).toMatchObject([{ path: { steps: [{ attribute: "data" }] } }]);
  expect(JSON.stringify(found)).not.toContain("hunter2");
});
