/** Sets a key that a user chose. Assigning to `__proto__` would change the prototype instead. */
export function setOwn(holder: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") holder[key] = value;
  else Object.defineProperty(holder, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Reads a key that a user chose, which may be one that every object inherits, such as `constructor`. */
export function getOwn<T>(holder: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return holder && Object.hasOwn(holder, key) ? holder[key] : undefined;
}
