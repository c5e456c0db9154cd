// Create, update and delete. Whatever goes wrong, the state that comes back accounts for all that may exist.
import { ApiError } from "../src/resources/api.ts";
import { conditionOf, describeOwner, isReady, keyOf, type Manifest, type Resource } from "../src/resources/object.ts";
import { messageOf } from "../src/runtime/log.ts";
import { meansSame } from "./compare.ts";
import { addressOf, manifestOf, reportedValues, titleOf } from "./objects.ts";
import { error, Failure } from "./plugin/diagnostics.ts";
import { UNKNOWN, type Values } from "./plugin/encoding.ts";
import type { Diagnostic } from "./plugin/messages.ts";
import { diagnoseError } from "./problems.ts";
import type { Outcome } from "./read.ts";
import type { ResourceType } from "./schema/resource-type.ts";
import { isRefusal, type Session } from "./session.ts";
import type { KindWatch } from "./watch.ts";

/** One operation on one resource. */
export interface Change {
  session: Session;
  type: ResourceType;
  signal: AbortSignal;
}

const ORDER_HINT =
  "If it waits for another resource of this configuration, make one refer to the other so that Terraform orders them.";

function failedWith(reason: ApiError["reason"], thrown: unknown): boolean {
  return thrown instanceof ApiError && thrown.reason === reason;
}

function manifestWithUid(type: ResourceType, planned: Values, config: Values, uid: string): Manifest {
  const manifest = manifestOf(type, planned, config);
  return { ...manifest, metadata: { ...manifest.metadata, uid } };
}

/** Why a wait ended early, and what the object was still waiting for. */
function unfinished(
  summary: string,
  thrown: unknown,
  { signal }: Change,
  object: Resource,
  sequel: string,
): Diagnostic {
  const ready = conditionOf(object, "Ready");
  const cause = ready?.message || ready?.reason || "drover has not acted on it yet";
  return error(`${summary}: ${messageOf(signal.reason ?? thrown)}`, `${cause}\n\n${sequel} ${ORDER_HINT}`);
}

async function awaitReady(
  change: Change,
  watch: KindWatch,
  written: Resource,
  planned: Values,
  sequel: string,
): Promise<Outcome> {
  const { type, signal } = change;
  const title = titleOf(type, planned);
  const stateWith = (object: Resource): Values => ({
    ...planned,
    ...reportedValues(type, object),
    owner: planned.owner ?? null,
  });
  try {
    const object = await watch.until(written, (each) => isReady(each) || "deletionTimestamp" in each.metadata, signal);
    if (object && isReady(object)) return { state: stateWith(object) };
    const detail = "Something else deleted it before it was ready. The next apply creates it anew.";
    return { state: stateWith(object ?? written), diagnostics: [error(`${title} was deleted`, detail)] };
  } catch (thrown) {
    const object = watch.latest(written) ?? written;
    return {
      state: stateWith(object),
      diagnostics: [unfinished(`${title} is not ready`, thrown, change, object, sequel)],
    };
  }
}

async function awaitGone(
  change: Change,
  watch: KindWatch,
  object: Resource,
  summary: string,
  sequel: string,
): Promise<void> {
  try {
    await watch.until(object, () => false, change.signal);
  } catch (thrown) {
    throw new Failure(unfinished(summary, thrown, change, watch.latest(object) ?? object, sequel));
  }
}

/** Declaring an object again calls off a deletion that its users hold up, and which might otherwise never end. */
async function callOffDeletion({ session, type, signal }: Change, manifest: Manifest): Promise<Resource> {
  await session.write(signal, (client) => client.apply([manifest], { terraform: session.writer.terraform }));
  return session.read(signal, (client) => client.get(type.kind, manifest.metadata));
}

/** Deals with the object that has the name. Returns it if it is ours and was saved from deletion, else awaits its end. */
async function clearName(
  change: Change,
  watch: KindWatch,
  planned: Values,
  manifest: Manifest,
): Promise<Resource | undefined> {
  const { session, type, signal } = change;
  const holder = await session.read(signal, (client) => client.find(type.kind, manifest.metadata));
  if (!holder) return undefined;
  const title = titleOf(type, planned);
  const owner = holder.metadata.owner && describeOwner(holder.metadata.owner);
  if (!holder.metadata.deletionTimestamp) {
    const owned = owner ? `It is owned by ${owner}` : "It has no owner";
    const detail = `${owned}. Choose another name, or import it with the id ${keyOf(holder.metadata)}.`;
    throw new Failure(error(`${title} already exists`, detail, { steps: [{ attribute: "name" }] }));
  }
  try {
    if (owner === session.owner) return await callOffDeletion(change, manifest);
  } catch (thrown) {
    if (!isRefusal(thrown)) throw thrown;
  }
  await awaitGone(change, watch, holder, `The former ${title} is not gone`, "Nothing was created.");
  return undefined;
}

export async function create(change: Change, planned: Values, config: Values): Promise<Outcome> {
  const { session, type, signal } = change;
  const uid = session.environment.random.uuid();
  const manifest = manifestWithUid(type, planned, config, uid);
  let unanswered = 0;
  const send = (): Promise<Resource | undefined> =>
    session.write(signal, async (client) => {
      unanswered++;
      try {
        return await client.create(type.kind, manifest, { terraform: session.writer.terraform });
      } catch (thrown) {
        if (isRefusal(thrown)) unanswered--;
        if (failedWith("AlreadyExists", thrown)) return undefined;
        throw thrown;
      }
    });
  try {
    const watch = await session.watch(type.kind, manifest.metadata, signal);
    for (;;) {
      const written = (await send()) ?? (await clearName(change, watch, planned, manifest));
      const sequel = "It is in the state as tainted: the next apply replaces it, unless you untaint it.";
      if (written) return await awaitReady(change, watch, written, planned, sequel);
    }
  } catch (thrown) {
    // A request without an answer may have landed. With the uid in the state, the next refresh finds out.
    const state = unanswered > 0 ? { ...planned, id: keyOf(manifest.metadata), uid, status: null } : null;
    return { state, diagnostics: diagnoseError(`Cannot create ${titleOf(type, planned)}`, type.declared, thrown) };
  }
}

export async function update(change: Change, prior: Values, planned: Values, config: Values): Promise<Outcome> {
  const { session, type, signal } = change;
  const mustWait = planned.status === UNKNOWN;
  if (!mustWait && planned.owner === prior.owner && meansSame(type.declared, prior, planned)) return { state: planned };
  const manifest = manifestWithUid(type, planned, config, prior.uid as string);
  try {
    const watch = mustWait ? await session.watch(type.kind, addressOf(prior), signal) : undefined;
    const known = watch?.shown(addressOf(prior));
    const written =
      known?.metadata.deletionTimestamp && known.metadata.uid === prior.uid
        ? await callOffDeletion(change, manifest)
        : await session.write(signal, (client) => client.replace(type.kind, manifest, session.writer));
    if (!watch) return { state: planned };
    return await awaitReady(change, watch, written, planned, "The change was saved, and drover goes on with it.");
  } catch (thrown) {
    return { state: prior, diagnostics: diagnoseError(`Cannot change ${titleOf(type, prior)}`, type.declared, thrown) };
  }
}

/** The object as it goes, or undefined if ours has gone already, whatever now has its name. */
function startDeletion({ session, type, signal }: Change, prior: Values): Promise<Resource | undefined> {
  const target = { ...addressOf(prior), uid: prior.uid as string };
  return session.write(signal, async (client) => {
    try {
      return await client.delete(type.kind, target, session.writer);
    } catch (thrown) {
      if (failedWith("NotFound", thrown)) return undefined;
      if (failedWith("Conflict", thrown) && (await client.find(type.kind, target))?.metadata.uid !== target.uid)
        return undefined;
      throw thrown;
    }
  });
}

export async function destroy(change: Change, prior: Values): Promise<Outcome> {
  const { session, type, signal } = change;
  const title = titleOf(type, prior);
  let going: Resource | undefined;
  try {
    const watch = await session.watch(type.kind, addressOf(prior), signal);
    going = await startDeletion(change, prior);
    if (going)
      await awaitGone(change, watch, going, `${title} is not gone`, "Its deletion goes on, and it stays in the state.");
    return { state: null };
  } catch (thrown) {
    const diagnostics = diagnoseError(`Cannot delete ${title}`, type.declared, thrown);
    return { state: prior, destroying: going !== undefined, diagnostics };
  }
}
