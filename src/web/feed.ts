// The page's one connection. It comes back by itself, and says when what is shown may be out of date.
import { BEAT_MS, FEED_PATH, OWN_SESSION_PATH } from "../resources/dashboard.ts";
import type { Frame, Showing } from "../resources/screens.ts";
import { doubledMs } from "../runtime/backoff.ts";
import { call, isUnauthorized, openSocket } from "./server.ts";
import { noteEndOf } from "./session.ts";

/** A connection that has died may take minutes to be reported so. */
const SILENCE_MS = 4 * BEAT_MS;
const RETRY_MS = { first: 250, longest: 4000 };

export interface News {
  link: "connecting" | "live" | "lost" | "behind";
  showing?: Showing;
  /** By the server's clock. */
  now: number;
  /** When the view was last known to be current. */
  freshAt?: number;
}

export const NO_NEWS: News = { link: "connecting", now: 0 };

export class Feed {
  readonly #secret: string;
  readonly #tell: (news: News) => void;
  #news = NO_NEWS;
  #hash = "";
  #socket: WebSocket | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #failures = 0;
  /** How far the server's clock is ahead. */
  #skewMs = 0;

  constructor(secret: string, tell: (news: News) => void) {
    this.#secret = secret;
    this.#tell = tell;
    this.#connect();
  }

  show(hash: string): void {
    this.#hash = hash;
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(hash);
  }

  close(): void {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = undefined;
  }

  #connect(): void {
    const socket = openSocket(this.#secret, FEED_PATH);
    this.#socket = socket;
    let isCurrent = false;
    socket.onopen = (): void => this.show(this.#hash);
    socket.onclose = (): void => this.#retry();
    socket.onmessage = ({ data }): void => {
      const { now, isBehind, showing }: Frame = JSON.parse(data);
      this.#skewMs = now - Date.now();
      this.#expectMore();
      // What came over an earlier connection is not made current by a beat on this one.
      isCurrent ||= showing !== undefined;
      if (!isCurrent) return;
      this.#failures = 0;
      this.#update({
        ...(showing && { showing }),
        ...(isBehind ? { link: "behind" } : { link: "live", freshAt: now }),
      });
    };
    this.#expectMore();
  }

  #expectMore(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(), SILENCE_MS);
  }

  #retry(): void {
    this.close();
    this.#update({ link: "lost" });
    this.#timer = setTimeout(() => this.#connect(), doubledMs(RETRY_MS.first, this.#failures++, RETRY_MS.longest));
    // A browser does not tell why a WebSocket was refused.
    call(this.#secret, "GET", OWN_SESSION_PATH).catch((error) => isUnauthorized(error) && noteEndOf(this.#secret));
  }

  #update(changes: Partial<News>): void {
    this.#news = { ...this.#news, ...changes, now: Date.now() + this.#skewMs };
    this.#tell(this.#news);
  }
}
