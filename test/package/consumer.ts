// A user's program. tarball.test.js compiles it strictly against the installed package, and runs it.
import { ApiError, Client, findConnection, follow, Machine, MachineClass, specOf } from "drover/client";

const client = new Client(findConnection());
const head = { apiVersion: "drover/v1", kind: "MachineClass", metadata: { name: "large" } };
const large = await client
  .create(MachineClass, { ...head, spec: { cpu: 8, memory: "1Ki" } })
  .catch((error: unknown) => error instanceof ApiError && error.reason);
const bytes: number = specOf(MachineClass, await client.get(MachineClass, { name: "small" })).memory;

for await (const { objects } of follow(client, Machine, { labelSelector: "app=web" })) {
  const states: Array<string | undefined> = [...objects.values()].map(({ status }) => status.state);
  console.log(JSON.stringify({ large, bytes, states }));
  break;
}
client.close();

export async function mistakes(): Promise<void> {
  const { spec, status } = await client.get(Machine, { name: "web-1" });
  // @ts-expect-error: no such field
  console.log(spec.powr);
  // @ts-expect-error: no such state
  console.log(status.state === "Runing");
  // @ts-expect-error: memory is required
  await client.create(MachineClass, { ...head, spec: { cpu: 8 } });
}
