import { expect, test } from "vitest";
import { checkRefName, parseAddress } from "../../sync/git/address.ts";

test.each([
  ["https://git.example/a/b.git", "https"],
  ["ssh://git@git.example:2222/a.git", "ssh"],
  ["git@git.example:a/b.git", "ssh"],
  ["git.example:/srv/a.git", "ssh"],
  ["http://127.0.0.1:3000/a.git", "http"],
  ["git://localhost/a.git", "git"],
  ["/srv/my fleet.git", "file"],
  ["file:///srv/a.git", "file"],
])("%s is reached by %s", (url, protocol) => {
  expect(parseAddress(url).protocol).toBe(protocol);
});

test.each([
  "ext::true",
  "fd::0",
  "--upload-pack=true",
  "-host:a",
  "git@-host:a",
  "host:-a",
  "ssh://-host/a",
  "ssh://git@-host/a",
  "ftp://git.example/a",
  "http://git.example/a",
  "git://git.example/a",
  "git://127.999.0.1/a",
  "https://git.example/a\nb",
  "../fleet",
  "./a:b",
])("the address %j is refused", (url) => {
  expect(() => parseAddress(url)).toThrow(/spec.url|use https/);
});

test.each(["--all", "a..b", "a:b", "a*", "a b", "main^", "a@{1}", "a/", "a.lock", "../a"])(
  "the branch %j is refused",
  (branch) => expect(() => checkRefName(branch, "branch")).toThrow("not a valid branch name"),
);
