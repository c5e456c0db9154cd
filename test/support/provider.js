// Calls the provider in this process as Terraform would, to reach cases that the real programs cannot be steered into.
import { decode, encode } from "../../provider/plugin/encoding.ts";
import { createService } from "../../provider/service.ts";

export async function configuredProvider(settings) {
  const service = createService();
  await service.ConfigureProvider({ config: encode(settings) });
  const read = ({ state, diagnostics = [], ...rest }) => ({
    ...rest,
    state: decode(state),
    errors: diagnostics
      .filter(({ severity }) => severity === "error")
      .map(({ summary, detail }) => `${summary}\n${detail}`),
  });
  const change = (type, saved, config) => ({
    type,
    prior: encode(saved?.state ?? null),
    memo: saved?.memo,
    config: encode(config),
  });
  const plan = async (type, saved, config) => read(await service.PlanResourceChange(change(type, saved, config)));
  return {
    service,
    plan,
    /** Creates, updates or, given no configuration, destroys. `saved` is what an earlier call returned. */
    async apply(type, saved, config) {
      const planned = encode(config && (await plan(type, saved, config)).state);
      return read(await service.ApplyResourceChange({ ...change(type, saved, config), planned }));
    },
    refresh: async (type, { state, memo }) => read(await service.ReadResource({ type, state: encode(state), memo })),
    import: async (type, id) => read((await service.ImportResourceState({ type, id })).resources[0]),
  };
}
