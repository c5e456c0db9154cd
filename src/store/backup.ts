// A backup is gzipped lines: a heading, then each row as the database has it, so sensitive ones stay sealed.
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip, createGzip } from "node:zlib";
import split from "split2";
import * as z from "zod";
import { messageOf } from "../runtime/log.ts";
import { refuseNewer } from "./format.ts";

/** Rises when rows change so that an earlier release would misread them. */
const FORMAT = 1;
const CHUNK_LENGTH = 2 ** 18;

const anyFormat = z.object({ drover: z.literal("backup"), format: z.int() });
const heading = z.object({ takenAt: z.string(), revision: z.int(), rows: z.int(), key: z.string().optional() });
/** `key` is the id of the key that was in force, if a server took the backup. */
export type Heading = z.output<typeof heading>;

function* chunksOf(facts: Heading, bodies: Iterable<string>): Iterable<string> {
  let chunk = `${JSON.stringify({ drover: "backup", format: FORMAT, ...facts })}\n`;
  for (const body of bodies) {
    chunk += `${body}\n`;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}

/** Each chunk is compressed off the event loop before the next is made. */
export function backupStream(facts: Heading, bodies: Iterable<string>): Readable {
  return pipeline(Readable.from(chunksOf(facts, bodies), { objectMode: false }), createGzip({ level: 1 }), () => {});
}

function headingIn(line: string): Heading {
  const written = line.startsWith('{"drover"') ? JSON.parse(line) : undefined;
  const format = anyFormat.safeParse(written).data?.format;
  if (format === undefined) throw new Error("it does not start as one");
  refuseNewer("it", format, FORMAT);
  return heading.parse(written);
}

/** Rejects unless the file is whole, which is known only after the last row has been visited. */
export async function readBackup(file: string, visit: (body: string) => void = () => {}): Promise<Heading> {
  try {
    let facts: Heading | undefined;
    let rows = 0;
    for await (const line of pipeline(createReadStream(file), createGunzip(), split(), () => {})) {
      if (facts) {
        visit(line);
        rows++;
      } else facts = headingIn(line);
    }
    if (facts?.rows !== rows) throw new Error("rows are missing");
    return facts;
  } catch (cause) {
    throw new Error(`${file} is not a backup that can be read: ${messageOf(cause)}`, { cause });
  }
}
