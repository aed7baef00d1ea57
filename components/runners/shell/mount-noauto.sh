#!/bin/bash
# For Lustre and gcsfuse, whose helpers refuse nofail. So that a server that is away holds up no boot, the
# line is noauto, and a service that nothing waits for mounts it.
source mount-line.sh

# Release 0.1.0 wrote the line with nofail. Taking that out here keeps it from being unmounted as a change.
if grep -qsxF -- "$line" "$ours"; then
  others=$(OLD=$line awk '$0 != ENVIRON["OLD"]' /etc/fstab)
  printf '%s\n' "$others" >/etc/fstab
fi
options=$(tr , '\n' <<<"$options" | grep -vxE 'nofail|auto|noauto|' | paste -sd,),noauto
line="$(field "$source") $(field "$point") $type $(field "$options") 0 0"

cat >/etc/systemd/system/hpcstack-mount@.service <<'UNIT'
[Unit]
Description=Mount %f without holding up the boot
# That target, and with it logins, would wait for a mount that had already begun.
After=remote-fs.target
[Service]
ExecStart=/bin/systemctl start %i.mount
[Install]
WantedBy=multi-user.target
UNIT
systemctl enable "hpcstack-mount@$(systemd-escape --path "$point").service"

source mount-apply.sh
