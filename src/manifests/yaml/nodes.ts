// A YAML document as a tree, with the place of each part and the text of each scalar.

interface Placed {
  /** In the section's text. */
  offset: number;
  anchor: string | undefined;
  tag?: string;
}

export interface ScalarNode extends Placed {
  type: "scalar";
  /** Without quotes, escapes and indentation. */
  text: string;
  /** What YAML's core schema makes of the text. */
  value: unknown;
  isPlain: boolean;
}

export interface ListNode extends Placed {
  type: "list";
  items: YamlNode[];
}

export interface Pair {
  key: ScalarNode;
  /** Null if no colon follows the key. */
  value: YamlNode | null;
}

export interface MappingNode extends Placed {
  type: "mapping";
  pairs: Pair[];
}

export interface AliasNode {
  type: "alias";
  offset: number;
  name: string;
}

export type YamlNode = ScalarNode | ListNode | MappingNode | AliasNode;

export interface YamlDocument {
  root: YamlNode;
  /** In characters. */
  length: number;
}

export interface Fault {
  offset: number;
  cause: string;
}

/** A document that does not parse gives its first fault. What follows that is mostly its echo. */
export type Composed = YamlDocument | Fault;
