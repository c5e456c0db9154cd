// The contract against the account that the environment names. Only `npm run test:huawei` runs this, and it costs money.
import { environment } from "../../support/guest-specs.js";
import { huaweiContract } from "../contract.js";

const NEEDED = ["ACCESS_KEY", "SECRET_KEY", "REGION", "PROJECT_ID", "ZONE", "IMAGE"].map((name) => `HUAWEI_${name}`);

const missing = NEEDED.filter((name) => !process.env[name]);
if (missing.length > 0) throw new Error(`set ${missing.join(", ")}; see docs/huawei.md`);
const [accessKey, secretKey, region, projectId, zone, image] = NEEDED.map((name) => process.env[name]);

huaweiContract({
  environment,
  fetch,
  account: { accessKey, secretKey, region, projectId, endpoint: process.env.HUAWEI_ENDPOINT || undefined },
  zone,
  image,
});
