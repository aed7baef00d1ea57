#!/bin/bash
# SERVER REMOTE POINT TYPE OPTIONS
# shellcheck disable=SC2034
set -euo pipefail
server=$1 remote=$2 point=$(realpath -ms -- "$3") type=$4 options=${5:-defaults}
# The lines of fstab that this script wrote, and so may replace.
ours=/var/lib/hpcstack/fstab-lines

field() {
  local text=${1//\\/\\134}
  text=${text// /\\040} text=${text//$'\t'/\\011} text=${text//$'\n'/\\012}
  printf %s "${text//#/\\043}"
}

case $type in
gcsfuse)
  remote=${remote#gs://} source=${remote%%/*} folder=${remote#"$source"} folder=${folder#/}
  [[ -z $folder ]] || options+=,only_dir=${folder%/}
  ;;
nfs) source=$server:/${remote#/} ;;
*)
  [[ $server == *@* ]] || server+=@tcp
  type=lustre source=$server:/${remote#/}
  ;;
esac
# A server that is away must not stop the next boot.
for option in _netdev nofail; do
  [[ ,$options, == *,$option,* ]] || options+=,$option
done
line="$(field "$source") $(field "$point") $type $(field "$options") 0 0"
