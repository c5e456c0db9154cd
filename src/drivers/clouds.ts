import type { OpenCluster } from "./cluster-driver.ts";

/** By driver. A cloud's code is loaded when its first Cluster is opened. */
export const CLOUDS: Record<string, OpenCluster> = {
  async huawei(environment, order, onThrottled) {
    const { HuaweiDriver } = await import("./huawei/driver.ts");
    return new HuaweiDriver({ environment, order, onThrottled, fetch });
  },
};
