const ignore = () => {};

export const silentLog = { debug: ignore, info: ignore, warn: ignore, error: ignore };
