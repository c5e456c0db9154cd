type LogMethod = (fields: object, message: string) => void;

/** The part of pino that drover uses. Fields hold names and causes, never a spec. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
