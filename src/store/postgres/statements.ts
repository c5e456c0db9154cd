// Each is one statement, and so its own transaction: a server that freezes can never be holding a row's lock.

export const CHANNEL = "drover";
/** What a notification on it says. */
export const NEWS = { batch: "batch", server: "server" };

/** Between the ids or bodies of a batch. JSON and base64 never contain it. */
export const SEPARATOR = "\x1e";

/** Takes $1 epoch, $2 revision, $3 ids, $4 bodies, $5 revisions and $6 the bytes of log to keep. No row, no right. */
export const APPEND = `
  WITH before AS (SELECT * FROM drover_progress WHERE epoch = $1 FOR UPDATE),
  advanced AS (
    UPDATE drover_progress SET revision = $2, author = $1, logged = before.logged + octet_length($3) + octet_length($4) + 200
    FROM before RETURNING drover_progress.logged
  ),
  logged AS (INSERT INTO drover_log SELECT advanced.logged, revision, author, $2, $3, $5, $4 FROM before, advanced),
  trimmed AS (DELETE FROM drover_log WHERE logged < (SELECT logged - $6 FROM before) AND logged > 0),
  batch AS (
    -- An index takes no long keys.
    SELECT CASE WHEN octet_length(id) > 1000 THEN encode(sha256(convert_to(id, 'UTF8')), 'hex') ELSE id END AS id, body
    FROM unnest(string_to_array($3, chr(30)), string_to_array($4, chr(30))) AS rows (id, body)
    WHERE EXISTS (SELECT FROM before)
  ),
  put AS (
    INSERT INTO drover_objects (id, body) SELECT * FROM batch WHERE body <> ''
    ON CONFLICT (id) DO UPDATE SET body = excluded.body
  ),
  removed AS (DELETE FROM drover_objects WHERE id = ANY (ARRAY (SELECT id FROM batch WHERE coalesce(body, '') = '')))
  SELECT pg_notify('${CHANNEL}', '${NEWS.batch}') FROM advanced
`;

export const READ = `
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SELECT revision, author FROM drover_progress;
  SELECT body FROM drover_objects ORDER BY position;
  COMMIT
`;

/** The leader's session holds a lock named by its epoch, which the database lets go of when the connection ends. */
export const LEADER = `
  SELECT epoch, beats, address, NOT pg_try_advisory_xact_lock_shared(epoch) AS present FROM drover_leader
`;

/** Takes $1 revision. There is a row for each batch, or one without. */
export const TAIL = `
  SELECT leader.*, format, progress.revision AS newest, author, since, since_author, log.revision, ids, revisions, bodies
  FROM (${LEADER} LIMIT 1) leader, (SELECT * FROM drover_format LIMIT 1) format, (SELECT * FROM drover_progress LIMIT 1) progress
  LEFT JOIN drover_log log ON log.revision > $1 ORDER BY log.revision
`;

/**
 * Takes $1 epoch and $2 beats. An epoch is at least the time in milliseconds, so that a database that is put back
 * to an earlier state hands out none twice.
 */
export const CLAIM = `
  WITH won AS (
    UPDATE drover_leader SET epoch = greatest(epoch + 1, extract(epoch FROM now()) * 1000), beats = 0, address = NULL
    WHERE epoch = $1 AND beats = $2 RETURNING epoch
  ),
  fenced AS (UPDATE drover_progress SET epoch = won.epoch FROM won)
  SELECT epoch, pg_advisory_lock(epoch) FROM won
`;

/** Takes $1 epoch and $2 address. A heartbeat need not wait for the disk. */
export const BEAT = `
  UPDATE drover_leader SET beats = beats + 1, address = $2 WHERE epoch = $1
  RETURNING set_config('synchronous_commit', 'off', true)
`;

/** Takes $1 url. */
export const ENLIST = `
  WITH noted AS (INSERT INTO drover_servers VALUES ($1, now()) ON CONFLICT (url) DO UPDATE SET seen = now()),
  gone AS (DELETE FROM drover_servers WHERE url <> $1 AND seen < now() - interval '1 day'),
  newest AS (SELECT url FROM drover_servers WHERE url <> $1 ORDER BY seen DESC LIMIT 15)
  SELECT url, set_config('synchronous_commit', 'off', true),
    (SELECT pg_notify('${CHANNEL}', '${NEWS.server}') WHERE NOT EXISTS (SELECT FROM drover_servers WHERE url = $1))
  FROM (SELECT $1 AS url UNION TABLE newest) urls ORDER BY url
`;
