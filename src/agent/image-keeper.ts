// Fetches the images that the server names, ahead of the machines that will need them.
import type { Driver } from "../drivers/driver.ts";
import type { ImageAssignment } from "../resources/link.ts";
import type { FetchProgress, ImageSpec } from "../resources/vm.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import type { Outbox } from "./outbox.ts";

/** Each word of progress is a durable write on the server. */
const PROGRESS_EVERY_MS = 250;

export class ImageKeeper {
  readonly #environment: Environment;
  readonly #drivers: ReadonlyMap<string, Driver>;
  readonly #outbox: Outbox;
  readonly #queue: WorkQueue<string>;
  #images = new Map<string, ImageAssignment & { interrupt: AbortController }>();

  constructor(environment: Environment, drivers: ReadonlyMap<string, Driver>, outbox: Outbox) {
    this.#environment = environment;
    this.#drivers = drivers;
    this.#outbox = outbox;
    this.#queue = new WorkQueue(environment, {
      handle: (name) => this.#fetch(name),
      onError: (image, error, retryMs) =>
        environment.log.warn({ image, cause: messageOf(error), retryMs }, "an image could not be fetched"),
      firstRetryMs: 1000,
    });
  }

  assign(images: ImageAssignment[]): void {
    const before = this.#images;
    this.#images = new Map(
      images.map((image) => {
        const old = before.get(image.name);
        return [image.name, old?.version === image.version ? old : { ...image, interrupt: new AbortController() }];
      }),
    );
    for (const [name, old] of before) if (this.#images.get(name) !== old) old.interrupt.abort();
    for (const name of this.#images.keys()) this.#queue.add(name);
  }

  specsFor(driver: string): ImageSpec[] {
    return [...this.#images.values()].filter((image) => image.driver === driver).map(({ spec }) => spec);
  }

  stop(): void {
    this.#queue.stop();
    this.assign([]);
  }

  async #fetch(name: string): Promise<void> {
    const image = this.#images.get(name);
    if (!image) return;
    const { clock } = this.#environment;
    const { version, spec, interrupt } = image;
    let quietUntil = 0;
    const onProgress = (progress: FetchProgress): void => {
      if (clock.elapsed() < quietUntil) return;
      quietUntil = clock.elapsed() + PROGRESS_EVERY_MS;
      this.#outbox.image({ name, version, progress });
    };
    try {
      const digest = await this.#drivers.get(image.driver)?.fetchImage?.(spec, onProgress, interrupt.signal);
      this.#outbox.image({ name, version, digest });
    } catch (error) {
      if (interrupt.signal.aborted) return;
      this.#outbox.image({ name, version, problem: messageOf(error) });
      throw error;
    }
  }
}
