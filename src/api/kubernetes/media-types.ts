export const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  json: "application/json-patch+json",
  strategic: "application/strategic-merge-patch+json",
  /** kubectl sends JSON under this name. */
  apply: "application/apply-patch+yaml",
};

export const PROTOBUF_TYPE = "application/vnd.kubernetes.protobuf";
