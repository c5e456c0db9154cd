// One real PostgreSQL for a file of tests, started at first use and removed after them.
import { afterAll } from "vitest";
import { runPostgres } from "./postgres-process.js";

export { PASSWORD, sql } from "./postgres-process.js";

let started;

afterAll(async () => (await started)?.remove());

export function postgres() {
  started ??= runPostgres({ fsync: false });
  return started;
}

/** Resolves to the URL of a new, empty database. */
export async function newDatabase(clause) {
  return (await postgres()).createDatabase(clause);
}
