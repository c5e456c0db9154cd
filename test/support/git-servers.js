// Serves repositories on loopback with the real programs: git http-backend behind TLS, and sshd.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import https from "node:https";
import net from "node:net";
import { userInfo } from "node:os";
import path from "node:path";
import { generate } from "selfsigned";
import { onTestFinished } from "vitest";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

function runBackend(root, request, response) {
  const { pathname, search } = new URL(request.url, "https://127.0.0.1");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.headers["git-protocol"],
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  };
  const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
  request.pipe(backend.stdin).on("error", () => {});
  backend.stdout.toArray().then((chunks) => {
    const output = Buffer.concat(chunks);
    const end = output.indexOf("\r\n\r\n");
    const lines = output.toString("latin1", 0, end).split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
  });
}

/** Serves a bare repository until the test ends. While `intercept` is set, it gets the requests instead. */
export async function serveHttps(bare, { username, password }) {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const pems = await generate([{ name: "commonName", value: "git" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  const expected = `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
  const served = { ca: pems.cert, intercept: undefined, authorizations: [] };
  const server = https.createServer({ key: pems.private, cert: pems.cert }, (request, response) => {
    const { authorization } = request.headers;
    if (authorization) served.authorizations.push(authorization);
    if (served.intercept) served.intercept(request, response);
    else if (authorization === expected) runBackend(path.dirname(bare), request, response);
    else response.writeHead(401, { "WWW-Authenticate": 'Basic realm="git"' }).end();
  });
  served.url = `https://127.0.0.1:${await listen(server)}/${path.basename(bare)}`;
  onTestFinished(() => void server.close().closeAllConnections());
  return served;
}

export function makeSshKey(file) {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
  return { file, secret: readFileSync(file, "utf8"), public: readFileSync(`${file}.pub`, "utf8") };
}

/** Serves a bare repository until the test ends, with one sshd for each connection. */
export async function serveSsh(bare) {
  const beside = (name) => path.join(path.dirname(bare), name);
  const [host, client] = [makeSshKey(beside("host-key")), makeSshKey(beside("client-key"))];
  const settings = [`HostKey ${host.file}`, `AuthorizedKeysFile ${client.file}.pub`, "StrictModes no", "UsePAM no"];
  writeFileSync(beside("sshd_config"), [...settings, "PasswordAuthentication no", "PermitUserRC no", ""].join("\n"));
  // Run by root, sshd needs this folder, which only its service creates.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const server = net.createServer({ pauseOnConnect: true }, (socket) => {
    const args = ["-i", "-f", beside("sshd_config"), "-E", beside("sshd.log")];
    spawn("/usr/sbin/sshd", args, { stdio: [socket, socket, "ignore"] }).on("exit", () => socket.destroy());
  });
  const port = await listen(server);
  onTestFinished(() => void server.close());
  const knownHostsFor = (key) => `[127.0.0.1]:${port} ${key.public}`;
  const url = `ssh://${userInfo().username}@127.0.0.1:${port}${bare}`;
  return { url, identity: client.secret, knownHosts: knownHostsFor(host), knownHostsFor };
}
