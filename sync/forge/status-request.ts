// How each forge is told of a commit's status.
import type { SpecOf } from "../../src/resources/kind.ts";
import type { Source } from "../../src/resources/registry.ts";
import type { CommitStatus } from "./outbox.ts";

type Settings = NonNullable<SpecOf<typeof Source>["commitStatus"]>;

export interface StatusRequest {
  url: string;
  headers: Record<string, string>;
  body: object;
}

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

export function statusRequest(url: string, settings: Settings, token: string, status: CommitStatus): StatusRequest {
  const { root, name } = locate(url, settings);
  const { metadata, state, description } = status;
  const body = { state, description, context: `drover/${metadata.namespace}` };
  if (settings.forge === "gitlab") {
    return {
      url: `${root}/projects/${encodeURIComponent(name)}/statuses/${metadata.name}`,
      headers: { "private-token": token },
      body: { ...body, state: state === "failure" ? "failed" : state },
    };
  }
  const authorization = `${settings.forge === "github" ? "Bearer" : "token"} ${token}`;
  return { url: `${root}/repos/${name}/statuses/${metadata.name}`, headers: { authorization }, body };
}
