import { driverContract } from "../drivers/contract.js";
import { qemuRig } from "../support/guest-images.js";

driverContract(qemuRig);
