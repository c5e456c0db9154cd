// Verifies SDK-HMAC-SHA256 from the bytes of a request, as the cloud's gateway does. It shares no code with the signer.
import { createHash, createHmac } from "node:crypto";
import { insist } from "./refusal.js";

const WINDOW_MS = 15 * 60_000;
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

function canonical(escaped) {
  return [...Buffer.from(decodeURIComponent(escaped))]
    .map((byte) => [String.fromCharCode(byte), `%${byte.toString(16).toUpperCase().padStart(2, "0")}`])
    .map(([plain, coded]) => (/[A-Za-z0-9_.~-]/.test(plain) ? plain : coded))
    .join("");
}

function canonicalQuery(query) {
  const pairs = query ? query.split("&").map((pair) => pair.split("=")) : [];
  const sortKey = (pair) => pair.map(decodeURIComponent).join("\0");
  pairs.sort((one, other) => (sortKey(one) < sortKey(other) ? -1 : 1));
  return pairs.map(([key, value = ""]) => `${canonical(key)}=${canonical(value)}`).join("&");
}

export function verifySignature({ method, target, headers, body }, { accessKey, secretKey }, now) {
  const demand = (holds, why) => insist(holds, 401, "APIGW.0301", `Incorrect IAM authentication information: ${why}`);
  const form = /^SDK-HMAC-SHA256 Access=([^,]+), SignedHeaders=([^,]+), Signature=([0-9a-f]{64})$/;
  const [, access, list, signature] = demand(form.exec(headers.authorization ?? ""), "no signature");
  // Like the real gateway, it repeats what it was sent.
  demand(access === accessKey, `ak ${access} not exist`);
  const date = headers["x-sdk-date"] ?? "";
  const signedAt = Date.parse(date.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6Z"));
  demand(/^\d{8}T\d{6}Z$/.test(date) && Math.abs(signedAt - now) <= WINDOW_MS, "signature expired");
  const names = list.split(";");
  for (const name of ["host", "x-sdk-date", "x-project-id", "x-security-token", "x-client-token"])
    demand(!(name in headers) || names.includes(name), `${name} is not signed`);
  const [path, query] = target.split("?");
  const request = [
    method,
    `${path.split("/").map(canonical).join("/").replace(/\/$/, "")}/`,
    canonicalQuery(query),
    names.toSorted().reduce((block, name) => `${block}${name}:${headers[name]?.trim()}\n`, ""),
    list,
    sha256(body),
  ].join("\n");
  const due = createHmac("sha256", secretKey)
    .update(`SDK-HMAC-SHA256\n${date}\n${sha256(request)}`)
    .digest("hex");
  demand(signature === due, `verify aksk signature fail, ${headers.authorization}`);
}
