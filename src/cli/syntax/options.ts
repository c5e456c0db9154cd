// The flags and arguments that several commands share.
import { Option } from "commander";

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export const namespace = (): Option => new Option("-n, --namespace <name>", "namespace to use").default("default");
export const allNamespaces = (): Option => new Option("-A, --all-namespaces", "look in every namespace");
export const selector = (): Option =>
  new Option("-l, --selector <labels>", "only objects with these labels, such as app=web");
export const all = (): Option => new Option("--all", "every object of the kind");
export const watch = (): Option => new Option("-w, --watch", "go on printing changes");
export const timeout = (): Option => new Option("--timeout <duration>", "how long to wait").default("5m");
export const force = (): Option => new Option("--force", "go ahead although the object has another owner");
export const output = (...formats: string[]): Option =>
  new Option("-o, --output <format>", "what to print").choices(formats);
export const files = (): Option =>
  new Option(
    "-f, --filename <path>",
    "a file or folder of manifests, or - for standard input; may be repeated",
  ).argParser(repeated);

export const OBJECTS = "KIND [NAME...] or KIND/NAME...";
