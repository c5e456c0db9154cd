// An image is fetched ahead of use by the hosts that could boot it, and its status is what they report.

import prettyBytes from "pretty-bytes";
import { no, type Verdict, withReady, withStatus, yes } from "../resources/conditions.ts";
import { specOf } from "../resources/kind.ts";
import { hasFiles } from "../resources/kinds/image.ts";
import { QEMU_DRIVER } from "../resources/kinds/machine-pool.ts";
import { type ImageReport, SERVER_HOST } from "../resources/link.ts";
import { Image, MachinePool } from "../resources/registry.ts";
import { recordEvent, warning } from "../store/events.ts";
import { type Change, type Draft, defineIndex, type View } from "../store/view.ts";
import { driverOf, driverStamp, hostTerm, poolsByHost, type StoredPool } from "./capacity.ts";
import { type Context, type Controller, isDeleting, ownKeyIfRedeclared, watch } from "./controller.ts";
import { Images, type StoredImage, withInternal } from "./tables.ts";

const poolsByDriver = defineIndex(MachinePool, (pool) => [driverOf(pool)], driverStamp);

export function imageVersion({ metadata }: StoredImage): string {
  return `${metadata.uid}/${metadata.generation}`;
}

/** The pool, if one that needs images came or went. */
export function changedImagePool({ before, after }: Change<StoredPool>): StoredPool | undefined {
  const pools = [before, after].filter((pool) => pool && driverOf(pool) === QEMU_DRIVER);
  return pools.length === 1 ? pools[0] : undefined;
}

function verdictOn({ digest, progress }: StoredImage["status"], problem: string | undefined): Verdict {
  if (digest) return yes("Fetched", problem);
  if (problem) return no("FetchFailed", problem);
  const total = progress?.totalBytes ? ` of ${prettyBytes(progress.totalBytes)}` : "";
  return no("Fetching", `fetched ${prettyBytes(progress?.bytes ?? 0)}${total}`);
}

/** Only a host that was asked to fetch the image is heard, and not against the checksum that the image declares. */
function isCredible(view: View, host: string, image: StoredImage, { digest }: ImageReport): boolean {
  const { disk, sha256, kernelSha256 } = specOf(Image, image);
  const declared = disk === undefined ? kernelSha256 : sha256;
  const wasAsked = view.count(poolsByHost, hostTerm({ host, driver: QEMU_DRIVER })) > 0;
  return wasAsked && (!digest || !declared || digest === `sha256:${declared}`);
}

/** An image is ready once one host has it, whichever host reports last. One that cannot fetch it is still named. */
export function recordImageReport(draft: Draft, host: string, report: ImageReport, { clock }: Context): void {
  const image = draft.get(Images, report.name);
  if (!image || isDeleting(image) || imageVersion(image) !== report.version || !isCredible(draft, host, image, report))
    return;
  const known = image.internal?.reportedVersion === report.version ? image.internal : {};
  const problem = report.problem && host !== SERVER_HOST ? `on host ${host}: ${report.problem}` : report.problem;
  const others = known.failures?.filter((failure) => failure.host !== host) ?? [];
  const isNews = !known.failures?.some((failure) => failure.host === host && failure.problem === problem);
  const failures = !isNews ? known.failures : problem ? [...others, { host, problem }] : others;
  const speaks = (known.holder ?? host) === host;
  const holder = speaks ? report.digest && host : known.holder;
  const shown = speaks ? withStatus(image, { digest: report.digest, progress: report.progress }) : image;
  const internal = { reportedVersion: report.version, holder, failures };
  draft.put(withReady({ ...shown, internal }, verdictOn(shown.status, failures?.[0]?.problem), clock));
  if (problem && isNews) recordEvent(draft, clock, image, warning("FetchFailed", problem));
}

function allImages(view: View): string[] {
  return Array.from(view.all(Images), ({ metadata }) => metadata.name);
}

export const imageController: Controller = {
  name: "image",
  watches: [
    watch(Images, ownKeyIfRedeclared),
    watch(MachinePool, (change, view) => changedImagePool(change) && allImages(view)),
  ],
  reconcile(draft, key, { clock }) {
    const image = draft.get(Images, key);
    if (!image) return;
    if (isDeleting(image)) return void draft.put(withInternal(image, { reportedVersion: undefined }));
    const needed = hasFiles(image.spec) && draft.count(poolsByDriver, QEMU_DRIVER) > 0;
    if (needed && image.internal?.reportedVersion === imageVersion(image)) return;
    const verdict = needed
      ? no("Fetching", "waiting for a host to fetch it")
      : yes("Unused", "no pool needs it fetched");
    const blank = withInternal(withStatus(image, { digest: undefined, progress: undefined }), {
      reportedVersion: undefined,
    });
    draft.put(withReady(blank, verdict, clock));
  },
};
