// Builds a tree from js-yaml's events, for a document whose every node they place exactly.
import {
  CORE_SCHEMA,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
} from "js-yaml";
import { DEEPEST_NESTING } from "../limits.ts";
import type { Pair, ScalarNode, YamlDocument, YamlNode } from "./nodes.ts";

const NOWHERE = -1;
/** The parser also counts the innermost scalar, and its attempt to read that as a key. */
const OPTIONS = { maxDepth: DEEPEST_NESTING + 2 };
/** YAML's own limit, with room for quotes. */
const LONGEST_KEY = 1000;
const COLON = /["']?[ \t]*:/y;

/** The events give no place for an empty scalar, nor for the `|` or `>` that opens a block. */
function isPlaced({ valueStart, style }: ScalarEvent): boolean {
  return valueStart !== NOWHERE && style !== SCALAR_STYLE.LITERAL_BLOCK && style !== SCALAR_STYLE.FOLDED_BLOCK;
}

class Builder {
  isOrdinary = true;
  readonly #text: string;
  readonly #events: Event[];
  /** The first event opens the document. */
  next = 1;

  constructor(text: string, events: Event[]) {
    this.#text = text;
    this.#events = events;
  }

  /** `key` is given for a mapping's value, which errors place by its key. */
  node(key?: ScalarEvent): YamlNode {
    const event = this.#events[this.next++] as Exclude<Event, { type: typeof EVENT_ID.DOCUMENT | typeof EVENT_ID.POP }>;
    if (event.type === EVENT_ID.ALIAS)
      return { type: "alias", offset: event.anchorStart - 1, name: this.#anchorOf(event) as string };
    if (event.tagStart !== NOWHERE) this.isOrdinary = false;
    // YAML wants a space between an anchor and a bracket, and js-yaml does not.
    if (event.type !== EVENT_ID.SCALAR && event.start === event.anchorEnd) this.isOrdinary = false;
    if (event.type === EVENT_ID.MAPPING) return this.#mapping(event);
    if (event.type === EVENT_ID.SEQUENCE) return this.#list(event);
    if (!isPlaced(event) && !(key && this.#hasColon(key))) this.isOrdinary = false;
    const scalar = this.#scalar(event);
    if (key && event.valueStart === NOWHERE) scalar.offset = key.valueEnd;
    if (scalar.isPlain) scalar.value = CORE_SCHEMA.resolveImplicitScalarTag(scalar.text).value;
    return scalar;
  }

  #hasColon({ valueEnd }: ScalarEvent): boolean {
    COLON.lastIndex = valueEnd;
    return COLON.test(this.#text);
  }

  #anchorOf({ anchorStart, anchorEnd }: Pick<ScalarEvent, "anchorStart" | "anchorEnd">): string | undefined {
    return anchorStart === NOWHERE ? undefined : this.#text.slice(anchorStart, anchorEnd);
  }

  #scalar(event: ScalarEvent): ScalarNode {
    const text = getScalarValue(this.#text, event);
    const isPlain = event.style === SCALAR_STYLE.PLAIN;
    const offset = isPlain ? event.valueStart : event.valueStart - 1;
    return { type: "scalar", offset, anchor: this.#anchorOf(event), text, value: text, isPlain };
  }

  #hasMore(): boolean {
    if (this.isOrdinary && this.#events[this.next]?.type !== EVENT_ID.POP) return true;
    this.next++;
    return false;
  }

  #list(event: SequenceEvent): YamlNode {
    const items: YamlNode[] = [];
    while (this.#hasMore()) items.push(this.node());
    return { type: "list", offset: event.start, anchor: this.#anchorOf(event), items };
  }

  #mapping(event: MappingEvent): YamlNode {
    const pairs: Pair[] = [];
    while (this.#hasMore()) {
      const key = this.#events[this.next++] as Event;
      const isWord = key.type === EVENT_ID.SCALAR && isPlaced(key) && key.valueEnd - key.valueStart <= LONGEST_KEY;
      if (!isWord || key.tagStart !== NOWHERE || key.anchorStart !== NOWHERE) this.isOrdinary = false;
      else pairs.push({ key: this.#scalar(key), value: this.node(key) });
    }
    return { type: "mapping", offset: event.start, anchor: this.#anchorOf(event), pairs };
  }
}

/** Undefined for tags, directives, keys that are not words, several documents and the like. Throws YAMLException. */
export function composeOrdinary(text: string): YamlDocument[] | undefined {
  const events = parseEvents(text, OPTIONS);
  const [start, first] = events;
  if (start?.type !== EVENT_ID.DOCUMENT) return [];
  if (start.directives.length > 0) return undefined;
  const isEmpty = first?.type === EVENT_ID.SCALAR && first.valueStart === NOWHERE && first.tagStart === NOWHERE;
  if (isEmpty && events.length === 3) return [];
  const builder = new Builder(text, events);
  const root = builder.node();
  return builder.isOrdinary && builder.next === events.length - 1
    ? [{ root, length: text.length - root.offset }]
    : undefined;
}
