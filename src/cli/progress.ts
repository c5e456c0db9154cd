import yoctoSpinner from "yocto-spinner";
import { printable, tell } from "./terminal.ts";

const REDRAW_MS = 200;
const PLAIN_LINE_MS = 1000;

/** Shows what `describe` returns: beside a spinner on a terminal, else as lines when it changes. Returns a stop. */
export function showProgress(describe: () => string): () => void {
  const spinner = process.stderr.isTTY ? yoctoSpinner({ handleSignals: false }) : undefined;
  let shown = "";
  const show = (): void => {
    const text = printable(describe());
    if (text === shown) return;
    shown = text;
    if (!spinner) tell(text);
    else if (spinner.isSpinning) spinner.text = text;
    else spinner.start(text);
  };
  const timer = setInterval(show, spinner ? REDRAW_MS : PLAIN_LINE_MS);
  // The spinner hides the cursor, and an interrupted wait must not pass for a finished one.
  const interrupt = (): void => {
    spinner?.stop();
    process.kill(process.pid, "SIGINT");
  };
  process.once("SIGINT", interrupt);
  return () => {
    clearInterval(timer);
    process.off("SIGINT", interrupt);
    spinner?.stop();
  };
}
