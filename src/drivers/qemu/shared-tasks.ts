interface Task<Result, Progress> {
  result: Promise<Result>;
  stop: AbortController;
  callers: Set<{ onProgress(progress: Progress): void }>;
}

/** Lets callers that want the same thing share one run, which is given up when the last of them leaves. */
export class SharedTasks<Result, Progress> {
  readonly #tasks = new Map<string, Task<Result, Progress>>();

  async join(
    key: string,
    { onProgress, signal }: { onProgress(progress: Progress): void; signal: AbortSignal },
    start: (report: (progress: Progress) => void, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    const task = this.#tasks.get(key) ?? this.#begin(start);
    this.#tasks.set(key, task);
    const caller = { onProgress };
    task.callers.add(caller);
    const left = new AbortController();
    try {
      return await new Promise((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason), { signal: left.signal });
        task.result.then(resolve, reject);
      });
    } finally {
      left.abort();
      task.callers.delete(caller);
      if (task.callers.size === 0) {
        this.#tasks.delete(key);
        task.stop.abort();
      }
    }
  }

  #begin(
    start: (report: (progress: Progress) => void, signal: AbortSignal) => Promise<Result>,
  ): Task<Result, Progress> {
    const callers: Task<Result, Progress>["callers"] = new Set();
    const stop = new AbortController();
    const report = (progress: Progress): void => {
      for (const caller of callers) caller.onProgress(progress);
    };
    return { callers, stop, result: start(report, stop.signal) };
  }
}
