// What is kept about each Source beside its objects, by the source's name.
import { JudgedCommits } from "../resources/history.ts";
import { SourceClaims, SourceFiles } from "../resources/records.ts";
import { defineIndex } from "./view.ts";

export const filesOfSource = defineIndex(SourceFiles, ({ metadata }) => [metadata.namespace]);
export const commitsOfSource = defineIndex(JudgedCommits, ({ metadata }) => [metadata.namespace]);
export const claimsOfSource = defineIndex(SourceClaims, ({ metadata }) => [metadata.name]);
