import open from "open";
import { type Connection, findConnection, urlsIn } from "../../client/connection.ts";
import { Transport } from "../../client/transport.ts";
import { TICKET_HASH, TICKETS_PATH } from "../../resources/dashboard.ts";
import { print, tell } from "../terminal.ts";

async function linkTo(server: string, connection: Connection): Promise<string> {
  const transport = new Transport({ ...connection, server });
  const { secret } = await transport.json<{ secret: string }>({ method: "POST", path: TICKETS_PATH });
  return `${server}/${TICKET_HASH}${secret}`;
}

/** The link holds a ticket and never the token, since it ends up in a process list and a browser's history. */
export async function ui(options: { open: boolean }): Promise<void> {
  const connection = findConnection();
  // A browser knows one server only, so it has to be one that is up.
  const link = await Promise.any(urlsIn(connection.server).map((server) => linkTo(server, connection))).catch(
    (failure: AggregateError) => Promise.reject(failure.errors[0]),
  );
  print(link);
  tell("This link signs one browser in, within 5 minutes.");
  // Where there is no browser, the link has been printed.
  if (options.open) await open(link).catch(() => {});
}
