// kubectl create secret and kubectl create namespace send protocol buffers, whatever the server would like.
import protobuf from "protobufjs";
import { ApiError } from "../../resources/api.ts";

const MAGIC = "k8s\0";

/** The numbers are Kubernetes' own. A Namespace has its metadata where a Secret does. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Envelope { Type type = 1; bytes raw = 2; }
  message Type { string apiVersion = 1; string kind = 2; }
  message Metadata {
    string name = 1; string namespace = 3; map<string, string> labels = 11; map<string, string> annotations = 12;
  }
  message Namespace { Metadata metadata = 1; }
  message Secret {
    Metadata metadata = 1; map<string, bytes> data = 2; map<string, string> stringData = 4; bool immutable = 5;
  }
`);

function read(name: string, bytes: Buffer): Record<string, unknown> {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { bytes: String });
}

export function decode(body: Buffer): object {
  try {
    const { type, raw } = read("Envelope", body.subarray(MAGIC.length)) as { type: { kind: string }; raw: string };
    const { metadata, ...fields } = read(type.kind, Buffer.from(raw, "base64"));
    // Go writes what is not set as empty text.
    const given = Object.entries(metadata as object).filter(([, value]) => value !== "");
    return { ...type, metadata: Object.fromEntries(given), ...fields };
  } catch {
    throw new ApiError("UnsupportedMediaType", "only a Secret or a Namespace is read as a protocol buffer; send JSON");
  }
}
