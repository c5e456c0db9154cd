// What a commit and a folder have in common, so that one set of rules reads both.

export interface Entry {
  /** From the tree's root, with forward slashes. The root itself is "". */
  path: string;
  type: "file" | "folder" | "link" | "submodule" | "special";
}

/** A file's bytes, or why they cannot be had. */
export type Content = Buffer | { refusal: string };

export interface Tree {
  /** For messages: what a link must stay inside. */
  readonly noun: "repository" | "folder";
  /** What a folder holds, by name. A map that has been returned never changes. */
  list(folder: string): Promise<ReadonlyMap<string, Entry>>;
  /** Differs whenever the bytes do. Absent if it takes reading them to know. */
  hashOf?(file: string): string;
  linkTarget(link: string): Promise<string>;
  read(files: string[]): Promise<Content[]>;
}
