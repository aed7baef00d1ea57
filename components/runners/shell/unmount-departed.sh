#!/bin/bash
# POINT...: the mount points that the blueprint gives this VM. Those that it gave before, and no longer
# does, leave fstab. A line that no mount runner wrote stays.
set -euo pipefail
given=/var/lib/hpcstack/mount-points ours=/var/lib/hpcstack/fstab-lines
now=$(for point; do realpath -ms -- "$point"; done)

mkdir -p "${given%/*}"
touch "$given"
# In reverse order, so that inner mounts go before outer ones.
sort -r "$given" | while IFS= read -r point; do
  if [[ -z $point ]] || grep -qxF -- "$point" <<<"$now"; then continue; fi
  field=${point//\\/\\134} field=${field// /\\040} field=${field//$'\t'/\\011} field=${field//#/\\043}
  line=$(POINT=$field awk '$1 !~ /^#/ && $2 == ENVIRON["POINT"]' /etc/fstab)
  if [[ -z $line ]] || ! grep -qsxF -- "$line" "$ours"; then continue; fi
  echo "Unmounting $point, which has left the blueprint."
  others=$(OLD=$line awk '$0 != ENVIRON["OLD"]' /etc/fstab)
  printf '%s\n' "$others" >/etc/fstab
  systemctl disable "hpcstack-mount@$(systemd-escape --path "$point").service" 2>/dev/null || true
  systemctl daemon-reload || true
  # Not after `mountpoint`, which hangs if the server has gone.
  umount -l -c "$point" 2>/dev/null || true
done
printf '%s\n' "$now" >"$given"
