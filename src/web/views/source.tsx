// Why a Source's newest commit is not in force, and the approval of one that is held.
import type { VNode } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { API_ROOT } from "../../resources/api.ts";
import { shortHash } from "../../resources/history.ts";
import type { SourceStatus } from "../../resources/screens.ts";
import { Around } from "../context.ts";
import { useAction } from "../parts/action.ts";
import { Card, Failure, Lines, numeral } from "../parts/small.tsx";
import { call } from "../server.ts";

type Hold = NonNullable<SourceStatus["hold"]>;

function pathOf(name: string, verb: string): string {
  return `${API_ROOT}/sources/${encodeURIComponent(name)}/${verb}`;
}

export function SyncButton({ name }: { name: string }): VNode | null {
  const { secret, role } = useContext(Around);
  const { isBusy, failure, run } = useAction();
  if (role === "viewer") return null;
  return (
    <>
      <button
        type="button"
        class="last"
        aria-disabled={isBusy}
        onClick={() => run(() => call(secret, "POST", pathOf(name, "sync")))}
      >
        {isBusy ? "Looking…" : "Look for commits"}
      </button>
      <Failure text={failure} />
    </>
  );
}

/** One is made for each digest, so a confirmation that was begun for one plan cannot be finished for another. */
function Approval({
  name,
  hold: { digest, revision, freeze, effectCount, approvedBy },
}: {
  name: string;
  hold: Hold;
}): VNode {
  const { secret, role } = useContext(Around);
  const { isBusy, failure, run } = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  const approve = (): void => {
    dialog.current?.close();
    run(() => call(secret, "POST", pathOf(name, "approve"), { digest, breakFreeze: freeze !== undefined }));
  };
  if (approvedBy) return <span class="dim">Approved by {approvedBy}.</span>;
  if (role !== "admin") return <span class="dim">Only an admin can approve it.</span>;
  const question = `${freeze ? "Break the freeze, and apply" : "Apply"} commit ${shortHash(revision)}?`;
  return (
    <>
      <span class="dim">An approval holds for this commit and these effects only.</span>
      <Failure text={failure} />
      <button type="button" class="primary" aria-disabled={isBusy} onClick={() => dialog.current?.showModal()}>
        {freeze ? "Approve in spite of the freeze…" : "Approve…"}
      </button>
      <dialog ref={dialog} aria-label={question}>
        <h2>{question}</h2>
        <p>
          It has {effectCount === 1 ? "1 effect" : `${numeral(effectCount)} effects`} on existing machines and disks,
          and takes hold at once.
        </p>
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="button" class="danger" onClick={approve}>
            Approve and apply
          </button>
        </div>
      </dialog>
    </>
  );
}

function Effects({ hold: { effects, effectCount } }: { hold: Hold }): VNode {
  const hidden = effectCount - effects.length;
  return (
    <>
      <ul class="effects" aria-label="Effects">
        {effects.map((effect) => {
          const [verb, ...subject] = effect.split(" ");
          return (
            <li key={effect}>
              <span class={verb === "destroy" || verb === "erase" || verb === "replace" ? "verb bad" : "verb warn"}>
                {verb}
              </span>{" "}
              {subject.join(" ")}
            </li>
          );
        })}
      </ul>
      {hidden > 0 && (
        <p class="text">
          <strong>And {numeral(hidden)} more,</strong> which an approval covers too. <code>drover plan</code> in a
          checkout of the commit lists all.
        </p>
      )}
    </>
  );
}

function Plan({ name, hold }: { name: string; hold: Hold }): VNode {
  const [firstDigest] = useState(hold.digest);
  const title = `Commit ${shortHash(hold.revision)} waits for ${hold.freeze ? "the end of a freeze" : "approval"}`;
  return (
    <Card title={title} tone="warn">
      {hold.digest !== firstDigest && <Failure text="This plan has changed since you opened it. Read it again." />}
      <Lines class="text" of={hold.reasons} />
      {hold.effectCount > 0 && <Effects hold={hold} />}
      <div class="card-foot">
        <Approval key={hold.digest} name={name} hold={hold} />
      </div>
    </Card>
  );
}

export function SourceTrouble({ name, status }: { name: string; status: SourceStatus }): VNode | null {
  const { hold, errors, attemptedRevision, revision } = status;
  if (hold) return <Plan name={name} hold={hold} />;
  if (!errors) return null;
  return (
    <Card title={`Commit ${shortHash(attemptedRevision)} is refused`} tone="bad">
      <Lines class="text code" of={errors} />
      <div class="card-foot dim">
        {revision ? `${shortHash(revision)} stays in force.` : "Nothing is in force yet."}
      </div>
    </Card>
  );
}
