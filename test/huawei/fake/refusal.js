// How the fake of Huawei Cloud says no, and the checks that its services share.
import ipaddr from "ipaddr.js";

export class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** ECS, VPC v1 and everything else each have a shape of their own. */
  bodyFor(path) {
    const { code, message } = this;
    if (/^(Ecs|EVS)\./.test(code)) return { error: { code, message } };
    if (code.startsWith("VPC.") && path.startsWith("/v1/")) return { code, message };
    return { error_code: code, error_msg: message };
  }
}

export function insist(holds, status, code, message) {
  if (!holds) throw new Refusal(status, code, message);
  return holds;
}

/** The object, once it has every required field and none that the API does not know. */
export function fieldsOf(object, code, required, optional = "") {
  insist(typeof object === "object" && object !== null, 400, code, "the body lacks its wrapper");
  const [needed, allowed] = [required, `${required} ${optional}`].map((names) => names.split(" ").filter(Boolean));
  for (const name of needed) insist(![undefined, null, ""].includes(object[name]), 400, code, `${name} is required`);
  for (const name of Object.keys(object)) insist(allowed.includes(name), 400, code, `${name} is not a field`);
  if (object.name) insist(/^[-\w.]+$/.test(object.name), 400, code, "the name has a bad character");
  return object;
}

export function checkName(name, code) {
  insist(/^[-\w.]{1,64}$/.test(name), 400, code, "a name has 1 to 64 letters, digits, '_', '-' and '.'");
}

export function checkTags(pairs, code) {
  insist(pairs.length <= 10, 400, code, "too many tags");
  for (const [key, value] of pairs)
    insist(/^[^=*<>\\,|/]{1,36}$/.test(key) && /^[^=*<>\\,|]{0,43}$/.test(value), 400, code, `bad tag ${key}`);
}

export const starredTags = (tags = []) => tags.map((tag) => (typeof tag === "string" ? tag.split("*") : [""]));
export const keyedTags = (tags = []) => tags.map(({ key = "", value }) => [key, value]);

export const prefixOf = (cidr) => ipaddr.parseCIDR(cidr)[1];
export const isIn = (address, cidr) => ipaddr.parse(address).match(ipaddr.parseCIDR(cidr));
export const isWithin = (inner, outer) => prefixOf(inner) >= prefixOf(outer) && isIn(inner.split("/")[0], outer);

/** Counts from the start of the range, or with a negative place from its end. */
export function addressAt(cidr, place) {
  const first = Buffer.from(ipaddr.parseCIDR(cidr)[0].octets).readUInt32BE();
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(first + (place < 0 ? 2 ** (32 - prefixOf(cidr)) + place : place));
  return bytes.join(".");
}
