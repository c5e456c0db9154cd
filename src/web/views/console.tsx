// A machine's serial console. Nothing is opened unasked: attaching ends another's session, and goes on the audit trail.
import type { VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { API_ROOT } from "../../resources/api.ts";
import type { Description } from "../../resources/screens.ts";
import { Around } from "../context.ts";
import { useAction } from "../parts/action.ts";
import { Card, Failure } from "../parts/small.tsx";
import { call, openSocket } from "../server.ts";
import type { SerialTerminal } from "../terminal.ts";

const NOTES = {
  closed: "Show what the guest has printed, or attach to type. Attaching ends any other session.",
  shown: "Its output so far.",
  attached: "Attached. Ctrl-] leaves.",
  ended: "The session has ended.",
};

export function SerialConsole({ machine: { ref } }: { machine: Description }): VNode {
  const { secret, role } = useContext(Around);
  const { isBusy, failure, run } = useAction();
  const [stage, setStage] = useState<keyof typeof NOTES>("closed");
  const [holder, button] = [useRef<HTMLDivElement>(null), useRef<HTMLButtonElement>(null)];
  const terminal = useRef<SerialTerminal | undefined>(undefined);
  useEffect(() => () => terminal.current?.dispose(), []);
  const path = `${API_ROOT}/namespaces/${ref.namespace}/machines/${ref.name}`;

  async function show(): Promise<SerialTerminal | undefined> {
    // It is refused for much the same reasons as the console, and a WebSocket would not tell them.
    const [output, { SerialTerminal }] = await Promise.all([
      call(secret, "GET", `${path}/logs`).then((response) => response.arrayBuffer()),
      import("../terminal.ts"),
    ]);
    if (!holder.current?.isConnected) return undefined;
    terminal.current ??= new SerialTerminal(holder.current, () => button.current?.focus());
    setStage("shown");
    await terminal.current.replay(output);
    return terminal.current;
  }

  async function attach(): Promise<void> {
    await (await show())?.attach(openSocket(secret, `${path}/console`), (isOpen) =>
      setStage(isOpen ? "attached" : "ended"),
    );
  }

  if (role === "viewer") {
    return (
      <Card title="Serial console">
        <p class="text dim">Only an editor or an admin can open it.</p>
      </Card>
    );
  }
  const isAttached = stage === "attached";
  const buttons = (
    <span class="buttons">
      {!isAttached && (
        <button type="button" aria-disabled={isBusy} onClick={() => run(show)}>
          Show output
        </button>
      )}
      <button
        ref={button}
        type="button"
        aria-disabled={isBusy}
        onClick={() => (isAttached ? terminal.current?.detach() : run(attach))}
      >
        {isAttached ? "Detach" : "Attach"}
      </button>
    </span>
  );
  return (
    <Card title="Serial console" aside={buttons}>
      <Failure text={failure} />
      <div ref={holder} class="terminal-holder" />
      <p class="text dim" role="status">
        {NOTES[stage]}
      </p>
    </Card>
  );
}
