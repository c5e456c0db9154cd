// Terraform's values, and how they travel.
import { Decoder, Encoder, ExtData, type ExtensionCodecType } from "@msgpack/msgpack";
import type { Encoded } from "./messages.ts";

/** A value that Terraform will know only during the apply. It may stand at any depth. */
export const UNKNOWN = Symbol("unknown");

/** Null means not set. An object has every attribute of its type. A number may come as its digits. */
export type Value = null | typeof UNKNOWN | string | number | boolean | Value[] | Values;
export interface Values {
  [name: string]: Value;
}

// Every msgpack extension is an unknown. Some carry hints about the value to come, which a provider may ignore.
const extensionCodec: ExtensionCodecType<undefined> = {
  tryToEncode: (value) => (value === UNKNOWN ? new ExtData(0, new Uint8Array(1)) : null),
  decode: () => UNKNOWN,
};
const encoder = new Encoder({ extensionCodec });
const decoder = new Decoder({ extensionCodec });

export function encode(value: Values | null): Encoded {
  return { msgpack: encoder.encode(value) };
}

export function decodeJson(json: Uint8Array): Values {
  return JSON.parse(Buffer.from(json).toString());
}

export function decode<T extends Values | null = Values>({ msgpack, json }: Encoded): T {
  return (json?.length ? decodeJson(json) : decoder.decode(msgpack)) as T;
}
