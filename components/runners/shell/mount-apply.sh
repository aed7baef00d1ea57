#!/bin/bash
# Puts the line of mount-line.sh into fstab, and mounts it.
# shellcheck disable=SC2154
old=$(POINT=$(field "$point") awk '$1 !~ /^#/ && $2 == ENVIRON["POINT"]' /etc/fstab)
if [[ $old != "$line" ]]; then
  if [[ -n $old ]] && ! grep -qsxF -- "$old" "$ours"; then
    echo "/etc/fstab already mounts something else on $point: $old" >&2
    exit 1
  fi
  mkdir -p "${ours%/*}"
  printf '%s\n' "$line" >>"$ours"
  others=$(OLD=$old awk '$0 == "" || $0 != ENVIRON["OLD"]' /etc/fstab)
  printf '%s\n' "$others" "$line" >/etc/fstab
  if [[ -n $old ]] && mountpoint -q "$point"; then umount -l "$point"; fi
  systemctl daemon-reload || true
fi

mkdir -p "$point"
# The server may still be starting, and after a reboot systemd is mounting it too.
for _ in {1..30}; do
  if mountpoint -q "$point" || mount --target "$point"; then exit; fi
  sleep 10
done
echo "Could not mount $source on $point." >&2
exit 1
