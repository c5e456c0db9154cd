import { SimulatedDriver } from "../../src/drivers/simulated/driver.ts";
import { driverRig } from "../support/guest-driver.js";
import { driverContract } from "./contract.js";

driverContract(async () => ({ rig: await driverRig(SimulatedDriver), image: { disk: "any.qcow2", firmware: "BIOS" } }));
