// The fake's disk service.
import { VOLUME_TYPES, ZONES } from "./catalog.js";
import { byFields } from "./project.js";
import { checkTags, fieldsOf, insist } from "./refusal.js";

const BAD = "EVS.2024";

export function jobRoute(service) {
  return (project, _, id) => {
    const job = project.jobs.get(id);
    return insist(job?._service === service && job, 404, "Common.0011", "there is no such job");
  };
}

export function addVolume(project, fields) {
  return project.add("volume", {
    description: "",
    tags: {},
    metadata: {},
    attachments: [],
    bootable: "false",
    ...fields,
  });
}

function create(project, body) {
  const fields = fieldsOf(body.volume, BAD, "availability_zone size volume_type", "name description tags metadata");
  const { size, availability_zone, volume_type, metadata = {} } = fields;
  checkTags(Object.entries(fields.tags ?? {}), BAD);
  insist(Number.isInteger(size) && size >= 10 && size <= 32_768, 400, BAD, "a data disk has 10 to 32768 GB");
  insist(ZONES.includes(availability_zone) && VOLUME_TYPES.includes(volume_type), 400, BAD, "bad zone or type");
  for (const text of [fields.name, fields.description, ...Object.entries(metadata).flat()])
    insist((text ?? "").length <= 255, 400, BAD, "a text is too long");
  project.checkQuota("volume", 400, "Ecs.0021");
  const volume = addVolume(project, { ...fields, status: "creating" });
  const failure = project.failures.volume?.(volume);
  const work = () => {
    volume.status = failure ? "error" : "available";
    if (failure && !failure.leavesError) project.remove("volume", volume);
    insist(!failure, 400, failure?.code, "the volume could not be made");
  };
  const job = project.job("evs", work, { volume_id: volume.id });
  return metadata.create_for_volume_id === "true" ? { ...job, volume_ids: [volume.id] } : job;
}

export const evsRoutes = {
  "POST /v2.1/{p}/cloudvolumes": (project, request) => project.once(request, () => create(project, request.body)),
  "GET /v2/{p}/cloudvolumes/detail"(project, { query }) {
    const volumes = project.listed("volume", query, byFields("id name status availability_zone"));
    return { count: volumes.length, volumes: project.page(volumes, query, 1000).shown };
  },
  "GET /v2/{p}/cloudvolumes/{id}": (project, _, id) => ({ volume: project.get("volume", id) }),
  "POST /v2.1/{p}/cloudvolumes/{id}/action"(project, { body }, id) {
    const volume = project.get("volume", id);
    const { new_size: size } = fieldsOf(body["os-extend"], BAD, "new_size");
    insist(["available", "in-use"].includes(volume.status) && size > volume.size, 400, BAD, "it cannot be extended");
    volume.status = "extending";
    return project.job("evs", () => {
      Object.assign(volume, { size, status: volume.attachments.length > 0 ? "in-use" : "available" });
    });
  },
  "DELETE /v2/{p}/cloudvolumes/{id}"(project, _, id) {
    const volume = project.get("volume", id);
    insist(["available", "error"].includes(volume.status), 400, BAD, `the volume is ${volume.status}`);
    volume.status = "deleting";
    return project.job("evs", () => project.remove("volume", volume));
  },
  "GET /v1/{p}/jobs/{id}": jobRoute("evs"),
};
