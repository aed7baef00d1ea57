#!/bin/bash
# FOLDER URL REF USER UID GID VIRTUALENV MODE PROFILE FIRST_COMMANDS [PYTHON_PACKAGE...]
set -euo pipefail
source packages.sh
folder=$1 url=$2 ref=$3 user=$4 uid=$5 gid=$6 virtualenv=$7 mode=$8 profile=$9 first=${10}
shift 10
command -v git >/dev/null || install_packages git
if ! "$virtualenv/bin/python3" -m pip --version &>/dev/null && ! python3 -m venv "$virtualenv"; then
  if uses_apt; then install_packages python3-venv; else install_packages python3 python3-pip; fi
  python3 -m venv --clear "$virtualenv"
fi
pip() { retry "$virtualenv/bin/python3" -m pip install --quiet "$@"; }
if (($#)); then
  pip --upgrade pip
  pip "$@"
fi
if ! id "$user" &>/dev/null; then
  getent group "$user" >/dev/null || groupadd --system --gid "$gid" "$user"
  # Without --no-log-init, so large an id would make lastlog a sparse file of hundreds of gigabytes.
  useradd --system --no-log-init --create-home --uid "$uid" --gid "$user" "$user"
fi
as_user() { runuser -u "$user" -- "$@"; }

# Many VMs may share the folder. One installs while the others wait, and a lock ends with its VM.
mkdir -p "$(dirname "$folder")"
exec 9>>"$folder.lock"
flock 9
receipt=$folder/.git/hpcstack-installed
if [[ ! -e $receipt && -n $(ls -A "$folder" 2>/dev/null) ]]; then
  echo "hpcstack: $folder was installed by something else, and is left as it is."
elif [[ $(cat "$receipt" 2>/dev/null) != "$url $ref $mode" ]]; then
  install -d -o "$user" -g "$(id -g "$user")" "$folder" "$folder/.git"
  : >"$receipt"
  cd "$folder"
  as_user git init --quiet
  # Only a branch, a tag or a whole commit id can be fetched by itself.
  if as_user git fetch --quiet --depth 1 -- "$url" "$ref"; then
    as_user git checkout --quiet FETCH_HEAD
  else
    as_user git fetch --quiet --tags -- "$url" '+refs/heads/*:refs/remotes/origin/*'
    as_user git checkout --quiet "$ref"
  fi
  # shellcheck disable=SC2016
  as_user bash -ec '. "$0"; eval "$1"' "$profile" "$first" 9>&-
  [[ -z $mode ]] || chmod -R -- "$mode" "$folder"
  echo "$url $ref $mode" >"$receipt"
fi
flock --unlock 9
[[ ! -e $folder/requirements.txt ]] || { pip --upgrade pip && pip --requirement "$folder/requirements.txt"; }
