#!/bin/sh
# An annotated function runs in a guest, or not at all.
. "$(dirname "$0")/common.sh"

exits_with 1 with_neither mark
says "^unavailable: .*$no_access.*$no_seccomp"
exits_with 134 with_neither mark unguarded
says "^virtine: .*$no_access.*$no_seccomp"
exits_with 1 env MAYFLY_BACKEND=kvm refuse kvm-device mark
says "^unavailable: .*$no_device"
exits_with 1 env MAYFLY_BACKEND=none mark
says "^unavailable: .*must be kvm or process"
[ ! -e mark ] || fail "the function ran"

exits_with 0 refuse kvm-device mark
[ -e mark ] || fail "the function left no mark"
