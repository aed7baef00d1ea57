# shellcheck shell=bash
# Takes the place of the loader's own. The file is root's alone until it has its owner and its mode.
place() {
  local draft
  mkdir -p "${1%/*}/" && draft=$(mktemp -p "${1%/*}/") || return
  "$3" "$4" >"$draft" && chown -- "${file_owner:-$UID}" "$draft" && chmod "${file_mode:-$2}" "$draft" &&
    mv -fT "$draft" "$1" && return
  rm -f "$draft"
  return 1
}
# OWNER MODE, and the arguments of `run`.
run_owned() {
  local file_owner=$1 file_mode=$2
  run "${@:3}"
}
