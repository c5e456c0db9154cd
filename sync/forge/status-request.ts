// How each forge is told of a commit's status.
import type { SpecOf } from "../../src/resources/kind.ts";
import type { Source } from "../../src/resources/registry.ts";
import type { Request } from "../post.ts";
import type { CommitStatus } from "./outbox.ts";

type Settings = NonNullable<SpecOf<typeof Source>["commitStatus"]>;

const API_PATHS = { github: "/api/v3", gitlab: "/api/v4", gitea: "/api/v1" };

/** Where the repository's web pages would be. An SSH address says nothing of their port. */
function siteOf(repositoryUrl: string): { origin: string; repository: string } | undefined {
  const url = repositoryUrl.replace(/^([^/]+?):(?!\/\/)\/?/, "ssh://$1/");
  if (!/^(https?|ssh):/.test(url) || !URL.canParse(url)) return undefined;
  const { protocol, origin, hostname, pathname } = new URL(url);
  const repository = pathname.replace(/^\/|(\.git)?\/*$/g, "");
  return { origin: protocol === "ssh:" ? `https://${hostname}` : origin, repository };
}

function locate(url: string, { forge, api, repository }: Settings): { root: string; name: string } {
  const site = siteOf(url);
  const isHosted = forge === "github" && /^https:\/\/(www\.|ssh\.)?github\.com$/.test(site?.origin ?? "");
  const root =
    api?.replace(/\/+$/, "") ?? (isHosted ? "https://api.github.com" : site && site.origin + API_PATHS[forge]);
  const name = repository ?? site?.repository;
  if (!root || !name) throw new Error("spec.url names no forge; set api and repository in spec.commitStatus");
  return { root, name };
}

export function statusRequest(url: string, settings: Settings, token: string, status: CommitStatus): Request {
  const { root, name } = locate(url, settings);
  const { metadata, description } = status;
  const { forge } = settings;
  const isGitLab = forge === "gitlab";
  const repository = isGitLab ? `projects/${encodeURIComponent(name)}` : `repos/${name}`;
  const signIn: Request["headers"] = isGitLab
    ? { "private-token": token }
    : { authorization: `${forge === "github" ? "Bearer" : "token"} ${token}` };
  const state = isGitLab && status.state === "failure" ? "failed" : status.state;
  return {
    url: new URL(`${root}/${repository}/statuses/${metadata.name}`),
    headers: { ...signIn, "content-type": "application/json", "user-agent": "drover" },
    body: JSON.stringify({ state, description, context: `drover/${metadata.namespace}` }),
  };
}
