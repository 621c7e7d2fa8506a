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

# expect STATUS TEXT COMMAND... checks that the command ends with STATUS, and prints TEXT on either stream.
expect() {
  wanted=$1 text=$2 status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  [ "$status" = "$wanted" ] || fail "$* ended with $status: $output"
  case $output in *"$text"*) ;; *) fail "$* printed: $output" ;; esac
}

# prints TEXT COMMAND... checks that the command succeeds, and prints nothing else.
prints() {
  text=$1
  shift
  output=$("$@" 2>&1) || fail "$* ended with $?"
  [ "$output" = "$text" ] || fail "$* printed: $output"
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
