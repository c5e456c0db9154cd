import { messageOf } from "../../runtime/log.ts";

export interface Check {
  name: string;
  isRequired: boolean;
  neededFor: string;
  /** Resolves to what it found, or rejects with what is wrong. It changes nothing. */
  look(): Promise<string>;
  remedy(error: NodeJS.ErrnoException): string;
}

export interface Finding {
  name: string;
  required: boolean;
  ok: boolean;
  neededFor: string;
  message: string;
  remedy?: string;
}

export async function perform({ name, isRequired: required, neededFor, look, remedy }: Check): Promise<Finding> {
  try {
    return { name, required, ok: true, neededFor, message: await look() };
  } catch (error) {
    return { name, required, ok: false, neededFor, message: messageOf(error), remedy: remedy(error as Error) };
  }
}
