// The frame around every view.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { placeIn } from "../resources/dashboard.ts";
import type { Showing } from "../resources/screens.ts";
import { Around } from "./context.ts";
import { Feed, type News, NO_NEWS } from "./feed.ts";
import { Header } from "./parts/header.tsx";
import { Age, Empty } from "./parts/small.tsx";
import { DriftView } from "./views/drift.tsx";
import { ListView } from "./views/list.tsx";
import { ObjectView } from "./views/object.tsx";
import { Overview } from "./views/overview.tsx";
import { CommitsView, EventsView } from "./views/records.tsx";

function View({ showing: { screen, standing } }: { showing: Showing }): VNode {
  switch (screen.view) {
    case "overview":
      return <Overview screen={screen} standing={standing} />;
    case "list":
      return <ListView screen={screen} />;
    case "object":
      return <ObjectView screen={screen} />;
    case "drift":
      return <DriftView screen={screen} />;
    case "commits":
      return <CommitsView screen={screen} />;
    case "events":
      return <EventsView screen={screen} />;
    case "unknown":
      return <Empty title="There is no such page" />;
  }
}

function StaleNotice({ news: { link, freshAt } }: { news: News }): VNode {
  return (
    <p class="stale-notice" role="alert">
      <strong>
        {link === "lost" ? "The server cannot be reached." : "This server has lost touch with its database."}
      </strong>{" "}
      {freshAt !== undefined && (
        <span aria-live="off">
          What you see is from <Age time={freshAt} /> ago.{" "}
        </span>
      )}
      Trying again.
    </p>
  );
}

function useNews(secret: string, hash: string): News {
  const [news, setNews] = useState(NO_NEWS);
  const feed = useRef<Feed | undefined>(undefined);
  useLayoutEffect(() => {
    feed.current = new Feed(secret, setNews);
    return () => feed.current?.close();
  }, [secret]);
  useLayoutEffect(() => feed.current?.show(hash), [hash]);
  return news;
}

export function App({ secret, hash }: { secret: string; hash: string }): VNode {
  const news = useNews(secret, hash);
  const { showing, link, now } = news;
  const place = placeIn(hash);
  const isStale = link === "lost" || link === "behind";
  const shownPath = showing && placeIn(showing.hash).path;
  const main = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [shownPath]);
  const title = isStale ? "Out of date" : showing?.standing.headline;
  useEffect(() => {
    document.title = [title, place.path, "drover"].filter(Boolean).join(" · ");
  }, [title, place.path]);

  // The last view stays for the moment that the next takes to come, but does not stand in for one that cannot.
  const isShown = showing && (link !== "lost" || shownPath === place.path);
  return (
    <Around.Provider value={{ secret, role: showing?.caller.role ?? "viewer", place, now }}>
      <Header news={news} />
      {isStale && <StaleNotice news={news} />}
      <main ref={main} tabIndex={-1} class={isStale ? "stale" : undefined} aria-busy={showing?.hash !== hash}>
        {isShown && <View key={shownPath} showing={showing} />}
      </main>
    </Around.Provider>
  );
}
