// Answers each of Terraform's calls: decodes it, hands it to the file that does the work, and encodes the outcome.
import { KINDS } from "../src/resources/registry.ts";
import { terraformType } from "../src/resources/terraform-names.ts";
import { systemClock } from "../src/runtime/clock.ts";
import { systemRandom } from "../src/runtime/random.ts";
import { planChange } from "./plan.ts";
import { decode, decodeJson, encode, type Values } from "./plugin/encoding.ts";
import type { Encoded, Service } from "./plugin/messages.ts";
import { importObject, type Outcome, readDataSource, refresh } from "./read.ts";
import { type ResourceType, resourceTypeOf } from "./schema/resource-type.ts";
import { SETTINGS } from "./schema/settings.ts";
import { wireSchemas } from "./schema/wire-schema.ts";
import { Session } from "./session.ts";
import { validateEach, validateResource } from "./validate.ts";
import { withDefaults } from "./values.ts";
import { create, destroy, update } from "./write.ts";

/** The memo on a resource that a destroy has left behind. */
const DESTROYING = Buffer.from('{"destroying":true}');

const kindsByType = new Map(KINDS.map((kind) => [terraformType(kind), kind]));

function typeNamed(name: string): ResourceType {
  const kind = kindsByType.get(name);
  if (!kind) throw new Error(`this version of drover has no ${name}`);
  return resourceTypeOf(kind);
}

function isDestroying(memo: Uint8Array | undefined): boolean {
  return DESTROYING.equals(Buffer.from(memo ?? []));
}

function encoded<T extends Outcome>(outcome: T): Omit<T, "state"> & { state: Encoded; memo?: Uint8Array } {
  return { ...outcome, state: encode(outcome.state), memo: outcome.destroying ? DESTROYING : undefined };
}

export function createService(): Service {
  const environment = { clock: systemClock, random: systemRandom };
  let session = new Session({}, environment);
  return {
    GetProviderSchema: async () => wireSchemas(KINDS),

    ValidateProviderConfig: async ({ config }) => ({
      diagnostics: validateEach("Invalid provider setting", SETTINGS, decode(config)),
    }),

    async ConfigureProvider({ config }) {
      session = new Session(decode(config), environment);
      return {};
    },

    ValidateResourceConfig: async ({ type, config }) => ({
      diagnostics: validateResource(typeNamed(type), decode(config)),
    }),

    ValidateDataResourceConfig: async ({ type, config }) => ({
      diagnostics: validateEach(`Invalid ${type}`, typeNamed(type).address, decode(config)),
    }),

    // Releases add and drop fields, and the saved state says which it has, so no version number is needed.
    UpgradeResourceState: async ({ type, saved }) =>
      encoded({ state: withDefaults(typeNamed(type).state, decodeJson(saved.json)) }),

    ReadResource: async ({ type, state, memo }) =>
      encoded(await refresh(session, typeNamed(type), decode(state), isDestroying(memo))),

    PlanResourceChange: async ({ type, prior, config, memo }) =>
      encoded(
        planChange(typeNamed(type), decode<Values | null>(prior), decode(config), {
          owner: session.owner,
          destroying: isDestroying(memo),
        }),
      ),

    async ApplyResourceChange(request) {
      const [prior, planned] = [decode<Values | null>(request.prior), decode<Values | null>(request.planned)];
      const operation = planned ? (prior ? "update" : "create") : "delete";
      return session.within(operation, planned ?? prior ?? {}, async (signal) => {
        const change = { session, type: typeNamed(request.type), signal };
        if (!planned) return encoded(await destroy(change, prior as Values));
        const config = decode(request.config);
        return encoded(await (prior ? update(change, prior, planned, config) : create(change, planned, config)));
      });
    },

    ImportResourceState: async ({ type, id }) => ({
      resources: [encoded({ type, state: await importObject(session, typeNamed(type), id) })],
    }),

    ReadDataSource: async ({ type, config }) =>
      encoded({ state: await readDataSource(session, typeNamed(type), decode(config)) }),

    async StopProvider() {
      session.stop();
      return {};
    },
  };
}
