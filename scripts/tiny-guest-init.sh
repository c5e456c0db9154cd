#!/bin/busybox sh
# Process 1 of the tiny guest: just enough of what cloud-init does to be a useful machine.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /mnt /root /seed /var/run /var/log /etc/acpi/PWRF
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
echo 'root:x:0:0:root:/root:/bin/sh' >/etc/passwd
depmod
modprobe -q -a virtio_pci virtio_blk virtio_net button evdev vfat nls_cp437 nls_ascii nls_utf8 qemu_fw_cfg
ip link set lo up

printf '#!/bin/sh\nsync\npoweroff -f\n' >/etc/acpi/PWRF/00000080
printf '#!/bin/sh\n[ "$1" != bound ] || ip addr add "$ip/$mask" dev "$interface"\n' >/etc/on-lease
chmod +x /etc/acpi/PWRF/00000080 /etc/on-lease
acpid

mount -t vfat -o ro "$(findfs LABEL=CIDATA)" /seed
hostname "$(awk -F'"' '/^local-hostname:/ { print $2 }' /seed/meta-data)"

# Gives each new NIC the address that network-config has for its MAC, or else one from DHCP.
configure_nics() {
  for nic in /sys/class/net/eth*; do
    read -r flags 2>/dev/null <"$nic/flags" || continue
    [ $((flags & 1)) = 0 ] || continue
    address=$(awk -F'"' -v mac="$(cat "$nic/address")" \
      '/macaddress:/ { mine = ($2 == mac) } mine && /^ *- "/ { print $2; exit }' /seed/network-config)
    name=${nic##*/}
    ip link set "$name" up
    if [ -n "$address" ]; then
      ip addr add "$address" dev "$name"
    else
      udhcpc -f -q -T 1 -A 1 -i "$name" -s /etc/on-lease >/dev/null 2>&1 &
    fi
  done
}
configure_nics
while sleep 1; do configure_nics; done &

echo GUEST-READY
# In the background, so that a script that never ends leaves the console usable.
if [ "$(head -c 2 /seed/user-data)" = '#!' ]; then
  tr -d '\r' </seed/user-data >/tmp/user-data
  chmod +x /tmp/user-data
  /tmp/user-data &
fi
# No prompt until someone types, or it would land in the middle of the user data's output.
while :; do setsid cttyhack sh -c 'read -r line; eval "$line"; exec sh'; done
