import { expect, test, vi } from "vitest";
import { Agent } from "../../src/agent/agent.ts";
import { SimulatedDriver } from "../../src/drivers/simulated/driver.ts";
import { silentLog } from "../support/log.js";
import { FakeClock, memoryJournal } from "../support/simulation.js";

test.each([
  [100, 3],
  [20_000, 3],
  [30_000, 2],
])("a host with %i guests compares its inventory %i times in three minutes", async (guests, times) => {
  const environment = { clock: new FakeClock(), log: silentLog };
  const journal = memoryJournal();
  for (let index = 0; index < guests; index++) journal.set(`${index}`, { vm: { tags: { id: `${index}` }, nics: [] } });
  const simulated = new SimulatedDriver({ environment, journal });
  const agent = new Agent(environment, { simulated });
  await agent.hello();
  const inventory = vi.spyOn(simulated, "inventory");
  agent.connect({ send() {} });
  await environment.clock.advance(181_000);
  expect(inventory).toHaveBeenCalledTimes(times);
});
