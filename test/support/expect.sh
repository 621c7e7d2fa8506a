# shellcheck shell=sh
# For tests that run programs and read what they print. They run in a scratch folder, and end at the first failure.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*"
  exit 1
}

# exits_with STATUS COMMAND... keeps the output for `says` and `omits`.
exits_with() {
  wanted=$1 status=0
  shift
  echo "\$ $*"
  "$@" >output 2>&1 || status=$?
  cat output
  [ "$status" = "$wanted" ] || fail "the status is $status, not $wanted"
}

says() {
  for pattern; do grep -Eq -- "$pattern" output || fail "nothing matches: $pattern"; done
}

omits() {
  if grep -Eq -- "$1" output; then fail "something matches: $1"; fi
}
