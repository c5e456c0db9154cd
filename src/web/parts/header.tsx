import type { VNode } from "preact";
import { useContext, useRef } from "preact/hooks";
import { hashOf } from "../../resources/dashboard.ts";
import { Around } from "../context.ts";
import type { News } from "../feed.ts";
import { KEY_HELP } from "../keys.ts";
import { signOut } from "../session.ts";
import { Mark, numeral } from "./small.tsx";
import { ThemeButton } from "./theme.tsx";

const OTHER_KINDS = "MachineSet";
const TABS = [
  ["", "Overview"],
  ["Machine", "Machines"],
  ["MachinePool", "Pools"],
  ["drift", "Drift"],
  ["commits", "Commits"],
  ["events", "Events"],
  [OTHER_KINDS, "Objects"],
] as const;

const LINKS = {
  connecting: ["idle", "Connecting"],
  live: ["good", "Live"],
  lost: ["bad", "Out of date"],
  behind: ["bad", "Out of date"],
} as const;

function KeyHelp(): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  return (
    <>
      <button
        type="button"
        class="quiet"
        aria-label="Keys"
        title="Keys"
        aria-keyshortcuts="?"
        onClick={() => dialog.current?.showModal()}
      >
        ?
      </button>
      <dialog ref={dialog} aria-label="Keys">
        <h2>Keys</h2>
        <dl class="facts">
          {KEY_HELP.map(([keys, meaning]) => (
            <div key={keys}>
              <dt>
                <kbd>{keys}</kbd>
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
        <button type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </dialog>
    </>
  );
}

export function Header({ news: { link, showing } }: { news: News }): VNode {
  const { place, secret } = useContext(Around);
  const section = place.path.startsWith("Source/") ? "commits" : place.path.split("/")[0];
  const current = TABS.some(([path]) => path === section) ? section : OTHER_KINDS;
  const { standing, caller } = showing ?? {};
  const counts: Record<string, number | undefined> = { drift: standing?.drifted, commits: standing?.held };
  const [tone, word] = LINKS[link];
  return (
    <header>
      <span class="brand">drover</span>
      <nav aria-label="Views">
        {TABS.map(([path, label], index) => (
          <a
            key={path}
            href={hashOf({ path })}
            aria-current={path === current ? "page" : undefined}
            aria-keyshortcuts={String(index + 1)}
          >
            {path === "" && <Mark tone={(link === "live" && standing?.tone) || "idle"} />}
            {label}
            {counts[path] ? <span class="count">{numeral(counts[path])}</span> : null}
          </a>
        ))}
      </nav>
      <div class="tools">
        <span class="link" role="status">
          <Mark tone={tone} />
          {word}
        </span>
        {caller && (
          <span class="who" title={caller.namespaces?.join(", ")}>
            {[caller.name, caller.role + (caller.namespaces ? ` in ${caller.namespaces.join(", ")}` : "")]
              .filter(Boolean)
              .join(" · ")}
          </span>
        )}
        <KeyHelp />
        <ThemeButton />
        <button type="button" class="quiet" onClick={() => signOut(secret)}>
          Sign out
        </button>
      </div>
    </header>
  );
}
