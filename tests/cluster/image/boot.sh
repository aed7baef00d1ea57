#!/bin/sh
# The first process of a VM: builds its root from the layers, then becomes systemd. See vm.py for the variables.
set -eu
root=$FOLDER/root
mount -t overlay -o "lowerdir=$LAYERS,upperdir=$FOLDER/disk,workdir=$FOLDER/work" boot-disk "$root"
cd "$root"
mount --bind -o ro "$PYTHON" ".$PYTHON"
mount --bind -o ro etc/ssl/certs/ca-certificates.crt ".$PYTHON/ssl/cacert.pem"

# The kernel's settings and hardware are the real machine's, so they are read-only.
mount -t proc proc proc
for part in sys irq bus; do mount --bind -o ro proc/$part proc/$part; done
for file in sysrq-trigger kcore kmsg; do [ ! -e proc/$file ] || mount --bind /dev/null proc/$file; done
mount -t tmpfs nfsd proc/fs/nfsd
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 none sys/fs/cgroup
for controller in $CGROUPS; do
    mkdir -p "var/lib/cgroup-v1/${controller%=*}"
    mount -t cgroup -o "${controller#*=}" none "var/lib/cgroup-v1/${controller%=*}"
done
cat /proc/sys/kernel/random/uuid >"$FOLDER/boot_id"
mount --bind "$FOLDER/boot_id" proc/sys/kernel/random/boot_id

mount -t tmpfs -o mode=755 dev dev
for device in null zero full random urandom tty; do cp -a /dev/$device dev/; done
mkdir -p dev/pts dev/disk/by-id
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx
for index in $(seq 0 $((GPUS - 1))); do mknod -m 666 "dev/nvidia$index" c 195 "$index"; done
for disk in $DISKS; do
    cp -a "${disk#*=}" dev/
    ln -s "../../${disk##*/}" "dev/disk/by-id/google-${disk%=*}"
done

echo booting
read -r _ # until the rig has plugged in the network
ip link set lo up
ip address add "$ADDRESS/32" dev eth0
ip link set eth0 up
ip route add default via "$GATEWAY" dev eth0 onlink

pivot_root . mnt
umount --lazy /mnt
exec env -i container=hpcstack-tests setpriv --bounding-set "$BOUNDS" \
    /usr/lib/systemd/systemd --unit=multi-user.target </dev/null >/dev/null 2>&1
