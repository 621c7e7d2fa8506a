#!/bin/sh
# Which backend runs, and what is said when one cannot.
. "$(dirname "$0")/common.sh"
guest=$build/guests/values

echo "# KVM is chosen exactly when it can be used"
exits_with 0 choose "$guest"
if has_kvm; then
  says '^kvm: KVM.*the first choice'
  exits_with 0 refuse seccomp choose "$guest"
  says '^kvm: '
  exits_with 0 env MAYFLY_BACKEND=process choose "$guest" kvm
  says '^kvm: .*as the program requires'
  exits_with 1 choose "$guest" process kvm
  says '^unavailable: .*already been chosen: a process'
else
  says '^process: .*because KVM cannot be used \(cannot open /dev/kvm: .*; (join the group|enable virtualisation)'
  exits_with 1 env MAYFLY_BACKEND=kvm choose "$guest"
  says '^unavailable: cannot open /dev/kvm'
fi

echo "# Without it the process backend runs, and the reason is given"
exits_with 0 refuse kvm-access choose "$guest"
says "^process: .*because KVM cannot be used \($no_access"
exits_with 0 env MAYFLY_BACKEND= refuse kvm-device choose "$guest"
says "^process: .*because KVM cannot be used \($no_device"

echo "# A backend that is required has no substitute"
exits_with 1 env MAYFLY_BACKEND=kvm refuse kvm-access choose "$guest"
says "^unavailable: $no_access"
exits_with 1 refuse kvm-device choose "$guest" kvm
says "^unavailable: $no_device"
exits_with 1 env MAYFLY_BACKEND=process refuse seccomp choose "$guest"
says "^unavailable: $no_seccomp"
exits_with 0 env MAYFLY_BACKEND=kvm choose "$guest" process
says '^process: .*as the program requires'

echo "# A bad name is refused"
exits_with 1 env MAYFLY_BACKEND=none choose "$guest"
says "^unavailable: MAYFLY_BACKEND must be kvm or process, not 'none'"

echo "# With neither backend, both reasons are given and nothing runs"
exits_with 1 with_neither choose "$guest"
says "^unavailable: .*$no_access.*$no_seccomp"
exits_with 125 with_neither mayfly run --allow write:. /bin/busybox touch mark
says "$no_access.*$no_seccomp"
[ ! -e mark ] || fail "the program ran"
exits_with 0 refuse kvm-access mayfly run --allow write:. /bin/busybox touch mark
[ -e mark ] || fail "the program left no mark"
