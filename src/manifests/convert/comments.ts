// Carries a document's comments and layout over to its translation.
import { type Document, isCollection, isMap, isNode, isScalar, isSeq, type Node } from "yaml";
import { type Origin, startsWith } from "../ironcore/rules.ts";
import type { Path } from "../yaml/document.ts";

interface Spot {
  path: Path;
  /** Absent for an item of a list. */
  key?: Node;
  value?: Node;
}

function* spotsIn(node: unknown, path: Path): Iterable<Spot> {
  const children: Spot[] = isMap(node)
    ? node.items.map(({ key, value }) => ({
        path: [...path, String(key)],
        key: key as Node,
        value: isNode(value) ? value : undefined,
      }))
    : isSeq(node)
      ? node.items.map((value, index) => ({ path: [...path, index], value: value as Node }))
      : [];
  for (const child of children) {
    yield child;
    yield* spotsIn(child.value, child.path);
  }
}

/** Where a written field has gone: to what it or the first of its parts became, or else into what holds it. */
function nativePathOf(origins: Origin[], written: Path): Path {
  const [part] = origins
    .filter((origin) => startsWith(origin.written, written))
    .sort((one, other) => one.native.length - other.native.length);
  if (part) return part.native;
  const [holder] = origins
    .filter((origin) => startsWith(written, origin.written))
    .sort((one, other) => other.written.length - one.written.length);
  return holder ? [...holder.native, ...written.slice(holder.written.length)] : written;
}

function append(node: Node | Document, part: "comment" | "commentBefore", text: string | null | undefined): void {
  if (text) node[part] = node[part] ? `${node[part]}\n${text}` : text;
}

function isInline(node: Node | undefined): node is Node {
  return isScalar(node) ? !String(node.value).includes("\n") : isCollection(node) && node.flow === true;
}

function copyStyle({ key, value }: Spot, to: Spot): void {
  if ((key ?? value)?.spaceBefore) ((to.key ?? to.value) as Node).spaceBefore = true;
  if (isCollection(value) && isCollection(to.value) && value.flow) to.value.flow = true;
  const isSameText = isScalar(value) && isScalar(to.value) && value.value === to.value.value;
  if (isSameText && value.type !== "PLAIN") Object.assign(to.value as Node, { type: value.type });
}

/** No comment is lost: one whose field has no counterpart goes to the nearest field that holds it. */
export function carryOver(document: Document, written: Node, native: Node, allOrigins: Origin[]): void {
  const origins = allOrigins.filter(({ isSet }) => isSet);
  const spots = new Map(Array.from(spotsIn(native, []), (spot) => [JSON.stringify(spot.path), spot]));
  const nearest = (path: Path): Spot | undefined =>
    spots.get(JSON.stringify(path)) ?? (path.length > 0 ? nearest(path.slice(0, -1)) : undefined);
  const moves = Array.from(spotsIn(written, []), (from) => ({ from, to: nearest(nativePathOf(origins, from.path)) }));
  Object.assign(native, {
    flow: isCollection(written) && written.flow,
    comment: written.comment,
    commentBefore: written.commentBefore,
  });
  for (const { from, to } of moves)
    if (to && spots.has(JSON.stringify(nativePathOf(origins, from.path)))) copyStyle(from, to);
  for (const { from, to } of moves) {
    const above = to?.key ?? to?.value ?? document;
    const staysBlock = !isInline(from.value) && isCollection(to?.value) && !to.value.flow;
    for (const text of [from.key?.commentBefore, from.key?.comment]) append(above, "commentBefore", text);
    append(staysBlock ? (to?.value as Node) : above, "commentBefore", from.value?.commentBefore);
    const trails = staysBlock || (isInline(to?.value) && !to.value.comment && !from.value?.comment?.includes("\n"));
    append(trails ? (to?.value as Node) : above, trails ? "comment" : "commentBefore", from.value?.comment);
  }
}
