// A system has a title, its workloads, and start(processes, workload), which resolves once it is ready to:
//   version()               what ran
//   addPools(names)
//   prepare(names)          does what a user would have done beforehand, and returns the work to time
//   placeOne(name)          resolves once one more machine is placed
//   placements()            the pool of each placed machine, read afresh
import { drover } from "./drover.js";
import { kubernetes } from "./kubernetes.js";
import { nomad } from "./nomad.js";

export const SYSTEMS = { drover, kubernetes, nomad };
