# shellcheck shell=sh
# What the tests of `mayfly` share. Their arguments are its path and that of a static busybox.
set -eu
mayfly=$1
busybox=$2
failures=0
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*"
  failures=$((failures + 1))
}

# run [OPTION...] APPLET [ARG...] runs an applet in a guest, where each option is one word.
run() {
  pending=$busybox
  for word; do
    shift
    case $word in --*) ;; *) set -- "$@" ${pending:+"$pending"} && pending= ;; esac
    set -- "$@" "$word"
  done
  "$mayfly" run "$@"
}
