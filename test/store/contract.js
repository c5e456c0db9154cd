// What the store needs of any database. `place` makes an empty one, and resolves to a function that opens it.
import { expect, onTestFinished, test } from "vitest";

export function databaseContract(place) {
  async function empty() {
    const connect = await place();
    const open = () => {
      const database = connect();
      onTestFinished(() => database.close());
      return database;
    };
    const database = open();
    return { database, open, ...(await database.load()) };
  }

  test("a new database is empty", async () => {
    expect(await empty()).toMatchObject({ bodies: [], revision: 0 });
  });

  test("what was appended is loaded again, oldest first, after closing too", async () => {
    const { database, epoch, open } = await empty();
    await database.append({ ids: ["b", "a", "c", "d"], bodies: ["1", "2", "3", "4"], revision: 4 }, epoch);
    await database.append({ ids: ["b", "c", "never"], bodies: ["5", undefined, undefined], revision: 7 }, epoch);
    await database.append({ ids: ["d"], bodies: [undefined], revision: 8 }, epoch);
    await database.append({ ids: ["c"], bodies: ["6"], revision: 9 }, epoch);
    await database.close();
    expect(await open().load()).toMatchObject({ bodies: ["5", "2", "6"], revision: 9 });
  });

  test("a load takes a higher epoch, and an older one stores nothing of its batch", async () => {
    const { database, epoch } = await empty();
    await database.append({ ids: ["a"], bodies: ["1"], revision: 1 }, epoch);
    expect((await database.load()).epoch).toBeGreaterThan(epoch);
    const late = { ids: ["a", "b"], bodies: [undefined, "2"], revision: 3 };
    await expect(database.append(late, epoch)).rejects.toThrow("loaded again");
    expect(await database.load()).toMatchObject({ bodies: ["1"], revision: 1 });
  });

  test("any id and any JSON come back as they were", async () => {
    const { database, epoch } = await empty();
    const long = Array.from({ length: 2000 }, (_, index) => index * 7919).join("/");
    const ids = ["", "a\0b", "a\0c", "\x1e\n", `'"\\{,}`, "NULL", "ü😀", `${long}1`, `${long}2`];
    const bodies = ids.map((id) => JSON.stringify([id, "\ud800"]));
    await database.append({ ids: [...ids], bodies: [...bodies], revision: 2 ** 40 }, epoch);
    await database.append({ ids: ids.slice(-1), bodies: [undefined], revision: 2 ** 40 + 1 }, epoch);
    expect(await database.load()).toMatchObject({ bodies: bodies.slice(0, -1), revision: 2 ** 40 + 1 });
  });

  test("a database that is in use is refused to another", async () => {
    const { open } = await empty();
    await expect(open().load()).rejects.toThrow("another drover server is using it");
  });
}
