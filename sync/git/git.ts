// Runs git: never with a prompt, never for ever, and never taking a cut-off answer for a whole one.
import type { Readable } from "node:stream";
import { type SimpleGit, simpleGit } from "simple-git";
import { printable } from "../../src/manifests/place.ts";
import type { Clock } from "../../src/runtime/clock.ts";

export const SILENCE_LIMIT_S = 30;

/** Of git's variables, only the operator's settings pass. The rest could point it at another repository. */
const DROPPED = /^(GIT_(?!SSL_|SSH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)|SSH_ASKPASS|EDITOR$|VISUAL$|PAGER$)/;
const PROGRESS = /^(remote: )?(\w+ (objects|deltas):|Total \d+)/;

export class GitStalled extends Error {}
export class TooMuchOutput extends Error {}

export interface RunOptions {
  /** Added to the environment, which unlike the arguments is hidden from other users. */
  env?: Record<string, string>;
  config?: string[];
  input?: string;
  mostBytes?: number;
}

/** Git's complaint on one line, without the parts that differ from one try to the next. */
function causeIn(stderr: string): string {
  const lines = stderr.split(/[\r\n]+/).filter((line) => /\w/.test(line) && !PROGRESS.test(line));
  const text = lines.map((line) => line.replace(/^(fatal|error): /, "").replace(/ after \d+ ms/, "")).join(" ");
  return printable(text.replace(/Please make sure you have the correct access.*/, "").trim()).slice(0, 1000);
}

export class Git {
  readonly #gitDir: string;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;

  constructor(gitDir: string, { clock, signal }: { clock: Clock; signal: AbortSignal }) {
    this.#gitDir = gitDir;
    this.#clock = clock;
    this.#signal = signal;
  }

  text(args: string[], options: RunOptions = {}): Promise<string> {
    return this.#run((git) => git.raw(args), options);
  }

  catFile(args: string[], options: RunOptions): Promise<Buffer> {
    return this.#run((git) => git.binaryCatFile(args), options);
  }

  async #run<T>(command: (git: SimpleGit) => Promise<T>, options: RunOptions): Promise<T> {
    const { config, input, mostBytes = Infinity } = options;
    const limit = new AbortController();
    const passOn = (): void => limit.abort(this.#signal.reason);
    this.#signal.throwIfAborted();
    this.#signal.addEventListener("abort", passOn);
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !DROPPED.test(name))),
      GIT_DIR: this.#gitDir,
      GIT_TERMINAL_PROMPT: "0",
      // Whoever can push could otherwise make a commit's hash stand for other contents.
      GIT_NO_REPLACE_OBJECTS: "1",
      // Only a fetch names a protocol, so reading a partial clone never reaches for its remote.
      GIT_ALLOW_PROTOCOL: "",
      LC_ALL: "C",
      ...options.env,
    };
    const git = simpleGit({
      abort: limit.signal,
      config,
      input: () => input,
      allowEnvironment: Object.keys(env),
      allowConfig: config?.map((setting) => setting.slice(0, setting.indexOf("="))),
      // By default a command counts as done 50 ms after it exits, even if its output has yet to be read.
      completion: { onClose: true, onExit: false },
      // By default one that dies without a word counts as a success.
      errors: (error, { exitCode, stdErr }) =>
        exitCode === 0 ? error : Buffer.from(causeIn(Buffer.concat(stdErr).toString()) || "git ended unexpectedly"),
    });
    let cancelTimer = (): void => {};
    const restartTimer = (): void => {
      cancelTimer();
      const stall = (): void => limit.abort(new GitStalled(`no answer for ${SILENCE_LIMIT_S} s`));
      cancelTimer = this.#clock.after(SILENCE_LIMIT_S * 1000, stall);
    };
    git.env(env).outputHandler((_, stdout, stderr) => {
      let bytes = 0;
      restartTimer();
      for (const stream of [stdout, stderr] as Readable[]) {
        stream.on("data", ({ length }: Buffer) => {
          restartTimer();
          bytes += length;
          if (bytes > mostBytes) limit.abort(new TooMuchOutput("there is too much to read at once"));
        });
        // A helper that outlives git would hold the pipe, and with it this command, open.
        limit.signal.addEventListener("abort", () => stream.destroy());
      }
    });
    try {
      const output = await command(git);
      limit.signal.throwIfAborted();
      return output;
    } catch (error) {
      throw limit.signal.aborted ? limit.signal.reason : error;
    } finally {
      cancelTimer();
      this.#signal.removeEventListener("abort", passOn);
    }
  }
}
