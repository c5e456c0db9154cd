// What drover's kinds and fields are called in Terraform.

export const PROVIDER_NAME = "drover";

/** The host is never contacted. Naming one makes the address mean the same to Terraform and OpenTofu. */
export const PROVIDER_SOURCE = `drover.local/drover/${PROVIDER_NAME}`;

/** `bootDiskSize` is `boot_disk_size`. The keys of a map, such as labels, are users' text and are never renamed. */
export function terraformName(field: string): string {
  return field.replace(/(?<=[a-z0-9])[A-Z]/g, "_$&").toLowerCase();
}

/** `MachineClass` is `drover_machine_class`, as a resource and as a data source. */
export function terraformType({ kind }: { kind: string }): string {
  return `${PROVIDER_NAME}_${terraformName(kind)}`;
}
