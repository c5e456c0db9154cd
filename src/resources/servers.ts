// What servers that share a database tell each other, and their clients, in headers.

/** On a request that a follower has passed on, so that it goes no further. It names the caller's address. */
export const FORWARDED_HEADER = "drover-forwarded";
/** Beside it, the proof that a server has said so. */
export const VOUCHED_HEADER = "drover-vouched";
/** On a 503 for a request that nothing was done about, which may therefore be sent to another server. */
export const UNTRIED_HEADER = "drover-untried";
/** On an answer from a server that cannot reach the database, and so may be out of date. */
export const STALE_HEADER = "drover-stale";
