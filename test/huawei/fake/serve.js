// Serves the fake on loopback until it is interrupted, and prints the settings that reach it.
import { ACCOUNT, FakeHuawei } from "./cloud.js";

const cloud = new FakeHuawei({ stepMs: 300, buildSteps: 3, listLagMs: 300 });
const { endpoint } = await cloud.listen(Number(process.argv[2] ?? 0));
const { accessKey, secretKey, region, projectId } = ACCOUNT;

console.log(`export HUAWEI_ENDPOINT=${endpoint} HUAWEI_REGION=${region} HUAWEI_PROJECT_ID=${projectId}
export HUAWEI_ACCESS_KEY=${accessKey} HUAWEI_SECRET_KEY=${secretKey}
export HUAWEI_ZONE=az1 HUAWEI_IMAGE="${cloud.images[0].name}"`);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    const left = Object.entries(cloud.inventory()).map(([sort, { length }]) => `${sort}: ${length}`);
    console.error(`${cloud.calls.length} calls; left in the fake: ${left.join(", ") || "nothing"}`);
    process.exit();
  });
}
