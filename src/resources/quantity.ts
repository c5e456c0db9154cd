// Quantities as Kubernetes writes them, plus the spellings that cannot mean anything else (4gi, 4GiB, 4GB).

const SIZE = /^(\d+(?:\.\d*)?|\.\d+)(?:e(\d+))? ?(?:([kmgtp])(i)?)?(b)?$/i;
const CORES = /^(\d+(?:\.\d*)?|\.\d+)(m)?$/;
const PREFIXES = "KMGTP";

export const MIB = 2 ** 20;

/** Bytes, or undefined if the text is no size. A bare `m` is refused: it means a thousandth in Kubernetes. */
export function parseBytes(written: string | number): number | undefined {
  const [, digits, exponent = 0, prefix, binary, unit] = SIZE.exec(String(written)) ?? [];
  if (digits === undefined || (prefix === "m" && !binary && !unit)) return undefined;
  const power = prefix ? PREFIXES.indexOf(prefix.toUpperCase()) + 1 : 0;
  const bytes = Math.round(Number(`${digits}e${exponent}`) * (binary ? 1024 : 1000) ** power);
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

/** Cores to a thousandth, or undefined if the text is no such number. */
export function parseCores(written: string | number): number | undefined {
  const [, digits, milli] = CORES.exec(String(written)) ?? [];
  const millicores = Math.round(Number(digits) * (milli ? 1 : 1000));
  return Number.isSafeInteger(millicores) ? millicores / 1000 : undefined;
}

/** The shortest exact spelling. */
export function formatBytes(bytes: number): string {
  for (let power = PREFIXES.length; power > 0 && bytes > 0; power--) {
    const prefix = PREFIXES.charAt(power - 1);
    if (bytes % 1024 ** power === 0) return `${bytes / 1024 ** power}${prefix}i`;
    if (bytes % 1000 ** power === 0) return `${bytes / 1000 ** power}${prefix === "K" ? "k" : prefix}`;
  }
  return String(bytes);
}
