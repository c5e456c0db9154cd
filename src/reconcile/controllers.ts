import { addressController } from "./addresses.ts";
import { clusterController } from "./cloud/controller.ts";
import { partController } from "./cloud/parts.ts";
import { refusalController } from "./cloud/refusals.ts";
import type { Controller } from "./controller.ts";
import { deletionController } from "./deletion.ts";
import { driftController, strayController } from "./drift/controller.ts";
import { suspensionController } from "./drift/suspensions.ts";
import { recoveryController } from "./hosts/recovery.ts";
import { imageController } from "./image.ts";
import { intentController } from "./intents.ts";
import { machineController } from "./machine/controller.ts";
import { evictionController } from "./moves/eviction.ts";
import { fencedVolumeController } from "./moves/fencing.ts";
import { networkController } from "./networks/controller.ts";
import { publicIpController } from "./networks/public-addresses.ts";
import { plainControllers } from "./plain-kinds.ts";
import { poolController } from "./pool.ts";
import { schedulingController } from "./scheduling.ts";
import { setController } from "./sets/controller.ts";
import { restoreController, trashExpiryController } from "./trash/controller.ts";
import { volumeController } from "./volume.ts";

/** The server runs these on the store, and a plan runs the same ones on a fork of it. */
export const CONTROLLERS: readonly Controller[] = [
  // First, so that a pool whose host has not reported is awaited before anything is placed.
  recoveryController,
  ...plainControllers,
  networkController,
  imageController,
  volumeController,
  addressController,
  publicIpController,
  setController,
  machineController,
  schedulingController,
  evictionController,
  fencedVolumeController,
  poolController,
  clusterController,
  partController,
  refusalController,
  intentController,
  suspensionController,
  driftController,
  strayController,
  restoreController,
  trashExpiryController,
  deletionController,
];
