// The fake's compute service.
import { jobRoute } from "./evs.js";
import { fieldsOf, insist } from "./refusal.js";
import {
  BAD,
  checkMetadata,
  createServer,
  detach,
  flavorOnSale,
  plugFor,
  removeServer,
  shown,
  unplug,
} from "./servers.js";

const TASK = "OS-EXT-STS:task_state";
const ZONE = "OS-EXT-AZ:availability_zone";
const AT_REST = ["ACTIVE", "SHUTOFF"];

/** A server does one thing at a time, and only from some states. */
function task(project, ids, name, states, work) {
  const servers = ids.map((id) => project.get("server", id));
  for (const server of servers)
    insist(
      states.includes(server.status) && !server[TASK],
      400,
      "Ecs.0100",
      `the server is ${server[TASK] ?? server.status}`,
    );
  for (const server of servers) server[TASK] = name;
  return project.job("ecs", () => {
    for (const server of servers) server[TASK] = null;
    for (const server of servers) work(server);
  });
}

const idsIn = (list) => insist(list?.length > 0 && list, 400, BAD, "the list is empty").map(({ id }) => id);

export const ecsRoutes = {
  "GET /v1/{p}/cloudservers/flavors": (project, { query }) => ({
    flavors: project.page(project.flavors, query, 1000).shown,
  }),

  "POST /v2.1/{p}/os-keypairs"(project, { body }) {
    const fields = fieldsOf(body.keypair, BAD, "name public_key");
    insist(/^[-\w]{1,64}$/.test(fields.name) && /^(ssh|ecdsa)-\S+ \S+.*$/.test(fields.public_key), 400, BAD, "bad key");
    insist(!project.find("keypair", fields.name), 409, "Ecs.0315", "the key pair exists");
    project.add("keypair", { ...fields, id: fields.name });
    return { keypair: fields };
  },
  "GET /v2.1/{p}/os-keypairs": (project, { query }) => ({
    keypairs: project.listed("keypair", query).map(({ name, public_key }) => ({ keypair: { name, public_key } })),
  }),
  "DELETE /v2.1/{p}/os-keypairs/{name}": (project, _, name) => project.remove("keypair", project.get("keypair", name)),

  "POST /v1.1/{p}/cloudservers": (project, request) => project.once(request, () => createServer(project, request.body)),
  "GET /v1/{p}/cloudservers/detail"(project, { query }) {
    const name = (server) => query.getAll("name").filter((part) => server.name.includes(part));
    const servers = project.listed("server", query, { name }).reverse();
    const limit = Number(query.get("limit") ?? 25);
    insist(limit >= 1 && limit <= 1000, 400, BAD, "the limit is out of range");
    const [size, page] = [Math.min(limit, project.pageSize), Math.max(1, Number(query.get("offset") ?? 1))];
    return { count: servers.length, servers: shown(project, servers.slice((page - 1) * size, page * size)) };
  },
  "GET /v1/{p}/cloudservers/{id}": (project, _, id) => ({ server: shown(project, [project.get("server", id)])[0] }),
  "POST /v1/{p}/cloudservers/{id}/metadata"(project, { body }, id) {
    const server = project.get("server", id);
    insist(AT_REST.includes(server.status), 400, "Ecs.0100", `the server is ${server.status}`);
    checkMetadata(fieldsOf(body, BAD, "metadata").metadata);
    return { metadata: Object.assign(server.metadata, body.metadata) };
  },
  "POST /v1/{p}/cloudservers/action"(project, { body }) {
    const { "os-start": start, "os-stop": stop } = fieldsOf(body, BAD, "", "os-start os-stop");
    const become = (status) => (server) => Object.assign(server, { status });
    if (start) return task(project, idsIn(start.servers), "powering-on", ["SHUTOFF"], become("ACTIVE"));
    const { servers, type = "SOFT" } = fieldsOf(stop, BAD, "servers", "type");
    insist(type === "SOFT" || type === "HARD", 400, BAD, "bad type");
    // A forced stop overtakes one that the guest ignores.
    for (const server of type === "HARD" ? idsIn(servers).map((id) => project.get("server", id)) : [])
      if (server[TASK] === "powering-off") server[TASK] = null;
    return task(project, idsIn(servers), "powering-off", ["ACTIVE"], (server) => {
      if (type === "SOFT" && server._ignoresShutdown) server[TASK] = "powering-off";
      else server.status = "SHUTOFF";
    });
  },
  "POST /v1.1/{p}/cloudservers/{id}/resize"(project, { body }, id) {
    const { flavorRef, mode } = fieldsOf(body.resize, BAD, "flavorRef", "mode");
    const server = project.get("server", id);
    insist(flavorRef !== server.flavor.id, 400, BAD, "the server has that flavor");
    const flavor = flavorOnSale(project, flavorRef, server[ZONE]);
    const states = mode === "withStopServer" ? AT_REST : ["SHUTOFF"];
    return task(project, [id], "resize_prep", states, () => Object.assign(server, { flavor }));
  },
  "POST /v1/{p}/cloudservers/delete"(project, { body }) {
    const { servers, ...flags } = fieldsOf(body, BAD, "servers", "delete_publicip delete_volume");
    return task(project, idsIn(servers), "deleting", [...AT_REST, "ERROR"], (server) =>
      removeServer(project, server, flags),
    );
  },

  "POST /v1/{p}/cloudservers/{id}/attachvolume"(project, { body }, id) {
    const volume = project.get("volume", fieldsOf(body.volumeAttachment, BAD, "volumeId", "device").volumeId);
    insist(volume.status === "available", 400, BAD, `the volume is ${volume.status}`);
    insist(volume.availability_zone === project.get("server", id)[ZONE], 400, BAD, "the volume is in another zone");
    const job = task(project, [id], null, AT_REST, () => {
      const attachments = project.find("server", id) ? [{ server_id: id }] : [];
      Object.assign(volume, { status: attachments.length > 0 ? "in-use" : "available", attachments });
    });
    volume.status = "attaching";
    return job;
  },
  "DELETE /v1/{p}/cloudservers/{id}/detachvolume/{volume}"(project, _, id, volumeId) {
    const volume = project.get("volume", volumeId);
    const isHeld = volume.status === "in-use" && volume.attachments[0].server_id === id;
    insist(isHeld && volume.bootable !== "true", 400, BAD, "the volume cannot be detached");
    const job = task(project, [id], null, AT_REST, () => detach(volume));
    volume.status = "detaching";
    return job;
  },
  "POST /v1/{p}/cloudservers/{id}/nics"(project, { body }, id) {
    const [nic] = fieldsOf(body, BAD, "nics").nics;
    fieldsOf(nic, BAD, "", "subnet_id port_id ip_address security_groups");
    const { vpc_id } = project.get("server", id).metadata;
    plugFor(project, vpc_id, nic);
    return task(project, [id], null, AT_REST, (server) =>
      plugFor(project, vpc_id, nic, nic.security_groups)(server, false),
    );
  },
  "POST /v1/{p}/cloudservers/{id}/nics/delete"(project, { body }, id) {
    const port = project.get("port", idsIn(body.nics)[0]);
    insist(port.device_id === id && !port._primary, 400, BAD, "the NIC cannot be deleted");
    return task(project, [id], null, AT_REST, () => unplug(project, port));
  },
  "GET /v1/{p}/jobs/{id}": jobRoute("ecs"),
};
