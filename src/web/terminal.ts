// The terminal emulator, which is most of the dashboard's bytes and so is loaded on first use.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

const LONGEST_REPLAY_BYTES = 256 * 1024;
/** Past this, output is dropped, since a WebSocket cannot be paused. */
const LONGEST_BACKLOG_BYTES = 4 * 2 ** 20;

/** Stands in for a style element, which the page's policy forbids, and puts its text in a sheet that it allows. */
function styleHolder(): HTMLElement {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets.push(sheet);
  return Object.defineProperties(document.createElement("template"), {
    textContent: { set: (rules: string) => sheet.replaceSync(rules) },
  });
}

// The library's own option for another document does not reach all of its parts.
const createElement = document.createElement.bind(document);
document.createElement = (tag: string): HTMLElement => (tag === "style" ? styleHolder() : createElement(tag));

export class SerialTerminal {
  readonly #terminal = new Terminal({
    fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
    fontSize: 13,
    scrollback: 5000,
    theme: { background: "#101318" },
    // A guest's links are text.
    linkHandler: { activate: () => {} },
  });
  readonly #resizes: ResizeObserver;
  #socket: WebSocket | undefined;

  constructor(holder: HTMLElement, onLeave: () => void) {
    const fit = new FitAddon();
    this.#terminal.loadAddon(fit);
    this.#terminal.open(holder);
    this.#resizes = new ResizeObserver(() => fit.fit());
    this.#resizes.observe(holder);
    this.#terminal.onData((typed) => {
      if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(new TextEncoder().encode(typed));
    });
    this.#terminal.attachCustomKeyEventHandler(({ ctrlKey, key }) => {
      if (!ctrlKey || key !== "]") return this.#socket !== undefined;
      this.detach();
      onLeave();
      return false;
    });
  }

  /** Done before attaching, so that the terminal's answers to old questions are not typed into the guest. */
  replay(output: ArrayBuffer): Promise<void> {
    this.#terminal.reset();
    return new Promise((done) => this.#terminal.write(new Uint8Array(output.slice(-LONGEST_REPLAY_BYTES)), done));
  }

  /** Resolves once the socket is open. */
  attach(socket: WebSocket, onChange: (isOpen: boolean) => void): Promise<void> {
    let backlog = 0;
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>): void => {
      if (backlog > LONGEST_BACKLOG_BYTES) return;
      backlog += data.byteLength;
      this.#terminal.write(new Uint8Array(data), () => {
        backlog -= data.byteLength;
      });
    };
    return new Promise((resolve, reject) => {
      socket.onopen = (): void => {
        this.#terminal.focus();
        onChange(true);
        resolve();
      };
      socket.onclose = (): void => {
        onChange(false);
        this.#socket = undefined;
        reject(new Error("the console could not be opened; is the guest running?"));
      };
    });
  }

  detach(): void {
    this.#socket?.close();
  }

  dispose(): void {
    this.detach();
    this.#resizes.disconnect();
    this.#terminal.dispose();
    document.adoptedStyleSheets = [];
  }
}
