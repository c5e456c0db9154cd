// What the fake sells.

export const ZONES = ["az1", "az2", "az3"];
export const VOLUME_TYPES = ["SATA", "SAS", "GPSSD", "SSD", "ESSD"];

function flavor(id, vcpus, gibibytes, extra = {}) {
  const os_extra_specs = { "ecs:performancetype": "normal", "cond:operation:status": "normal", ...extra };
  return { id, name: id, vcpus: `${vcpus}`, ram: gibibytes * 1024, os_extra_specs };
}

export const flavors = () => [
  flavor("c7.xlarge.2", 4, 8, { "ecs:performancetype": "computingv3" }),
  flavor("s6.large.4", 2, 8),
  flavor("s6.large.2", 2, 4),
  flavor("s6.medium.2", 1, 2),
  flavor("s6.small.1", 1, 1),
  flavor("s2.small.1", 1, 1, { "cond:operation:status": "abandon" }),
  flavor("kc1.large.2", 2, 4, { "ecs:performancetype": "kunpeng_computing", "ecs:instance_architecture": "arm64" }),
  flavor("g5.large.2", 2, 4, { "ecs:performancetype": "gpu", "pci_passthrough:enable_gpu": "true" }),
];

export function saleOf({ os_extra_specs: specs }, zone) {
  const inZone = specs["cond:operation:az"]?.split(/, */).find((each) => each.startsWith(`${zone}(`));
  return inZone?.slice(zone.length + 1, -1) ?? specs["cond:operation:status"];
}

const image = (digit, name, __imagetype, min_disk) => ({
  id: `${digit.repeat(8)}-0000-4000-8000-000000000000`,
  name,
  __imagetype,
  min_disk,
  status: "active",
});

export const images = () => [
  image("1", "Debian 12.0.0 64bit", "gold", 40),
  image("2", "Ubuntu 24.04 server 64bit", "gold", 10),
  // Any account can share an image under any name.
  image("0", "Debian 12.0.0 64bit", "shared", 40),
];

export const imsRoutes = {
  "GET /v2/cloudimages"(project, { query }) {
    const matches = (each) => ["id", "name", "__imagetype"].every((key) => (query.get(key) ?? each[key]) === each[key]);
    return { images: project.page(project.images.filter(matches), query, 500).shown };
  },
};
