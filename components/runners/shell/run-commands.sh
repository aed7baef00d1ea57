#!/bin/bash
# COMMANDS_FILE USER LOG [PROFILE...]. The file lies beside this one, where only root can look.
set -euo pipefail
exec 3<"$(dirname "$0")/$1"
user=$2 log=$3
shift 3
mkdir -p "$(dirname "$log")"
cd "$(getent passwd "$user" | cut -d: -f6)" 2>/dev/null || cd /
# shellcheck disable=SC2016
runuser -u "$user" -- bash -eo pipefail -c '
  for profile; do [[ ! -e $profile ]] || . "$profile"; done
  set --
  eval "$(cat <&3)"' commands "$@" 2>&1 | tee -a "$log"
