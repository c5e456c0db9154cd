import { Client } from "../client/client.ts";
import { findConnection } from "../client/connection.ts";

export function connect(): Client {
  return new Client(findConnection());
}
