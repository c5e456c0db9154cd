#!/bin/sh
# Builds a Debian 12 disk with cloud-init and sshd, and copies out the kernel and initrd that boot it.
# Needs mmdebstrap, fakeroot, e2fsprogs and qemu-utils. Usage: build-image.sh IMAGES_FOLDER
set -eu
PATH=$PATH:/usr/sbin
mkdir -p "${1:?usage: build-image.sh IMAGES_FOLDER}"
images=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mmdebstrap --variant=minbase --architectures=amd64 \
  --include=linux-image-cloud-amd64,systemd-sysv,udev,dbus,cloud-init,openssh-server,sudo \
  --include=ifupdown,isc-dhcp-client,iproute2,iputils-ping,netbase,e2fsprogs,libnss-myhostname \
  bookworm - >root.tar

# fakeroot carries the files' owners from the archive into the file system.
fakeroot sh -eu <<'SCRIPT'
mkdir root
tar -xf root.tar -C root
# With NoCloud alone, cloud-init never looks for a metadata service.
echo 'datasource_list: [NoCloud, None]' >root/etc/cloud/cloud.cfg.d/99_nocloud.cfg
echo 'locale: "off"' >root/etc/cloud/cloud.cfg.d/99_no_locales.cfg
echo 'LABEL=root / ext4 defaults 0 1' >root/etc/fstab
# Each guest makes an identity of its own, and inherits none from the host that built the image.
rm -f root/etc/ssh/ssh_host_* root/var/lib/dbus/machine-id
: >root/etc/machine-id
: >root/etc/resolv.conf
echo debian >root/etc/hostname
mkfs.ext4 -q -L root -d root root.raw 2G
SCRIPT

qemu-img convert -f raw -O qcow2 root.raw "$images/debian-12.qcow2"
cp root/boot/vmlinuz-* "$images/debian-12.vmlinuz"
cp root/boot/initrd.img-* "$images/debian-12.initrd"
