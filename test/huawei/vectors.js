// Signatures that Huawei's own SDK gives for made-up keys, with the host vpc.ap-southeast-1.myhuaweicloud.com.
const PROJECT = "0123456789abcdef0123456789abcdef";

export const VECTOR_KEYS = { accessKey: "EXAMPLEACCESSKEY0001", secretKey: "example-secret-key-not-real" };
export const SIGNED_AT = Date.UTC(2026, 0, 2, 3, 4, 5);

export const VECTORS = [
  {
    method: "POST",
    path: `/v1/${PROJECT}/vpcs`,
    query: {},
    search: "",
    body: '{"vpc":{"name":"demo","cidr":"192.168.0.0/16"}}',
    signature: "90c13c6419143dda108f885611a2de24087d755671b31b4432903cb7680b5d59",
  },
  {
    method: "GET",
    path: `/v3/${PROJECT}/vpc/security-groups`,
    query: { name: ["web b*", "db/é"], limit: 2 },
    search: "?name=web%20b*&name=db%2F%C3%A9&limit=2",
    body: "",
    signature: "008d9e4354835d52608932e68091235af16fee48f8a44157374fdb9cd7679c36",
  },
];
