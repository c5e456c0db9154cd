import { afterAll, expect } from "vitest";
import { environment } from "../support/guest-specs.js";
import { huaweiContract } from "./contract.js";
import { ACCOUNT, FakeHuawei } from "./fake/cloud.js";
import { ENDPOINT, runningClock } from "./world.js";

const clock = runningClock();
const cloud = new FakeHuawei({ clock, pageSize: 2 });

afterAll(() => expect(cloud.inventory()).toEqual({}));

huaweiContract({
  environment: { ...environment, clock },
  fetch: cloud.fetch,
  account: { ...ACCOUNT, endpoint: ENDPOINT },
  zone: "az1",
  image: "Debian 12.0.0 64bit",
});
