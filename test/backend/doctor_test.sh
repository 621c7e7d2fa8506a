#!/bin/sh
# What `mayfly doctor` says of this machine, and of poorer ones.
. "$(dirname "$0")/common.sh"

exits_with 0 mayfly doctor
says '^ok +process backend' '^ok +budget +[0-9]+ [GM]iB, [0-9]+ descriptors' '^ok +libdw'
if has_kvm; then
  says '^ok +backend +KVM.*the first choice' '^ok +KVM' 'vector state: x87, SSE' 'protection keys: (yes|no)' \
    'a bare exit: [0-9.]+ us'
  exits_with 0 refuse seccomp mayfly doctor
  says "^missing +process backend +$no_seccomp"
else
  says '^ok +backend +a process.*because KVM cannot be used' '^missing +KVM +cannot open /dev/kvm'
fi
if [ -e "$build/bin/mayfly-cc" ]; then says '^ok +mayfly-cc'; fi

exits_with 0 refuse kvm-device mayfly doctor
says "^missing +KVM +$no_device" '^ok +backend +a process'

exits_with 1 env MAYFLY_BACKEND=kvm refuse kvm-access mayfly doctor
says "^missing +backend +$no_access" '^ok +process backend'

exits_with 1 with_neither mayfly doctor
says '^missing +backend' "^missing +KVM +$no_access" "^missing +process backend +$no_seccomp"

echo "# Away from mayfly-cc, and beside one that does not work"
cp "$build/bin/mayfly" .
exits_with 0 ./mayfly doctor
says '^missing +mayfly-cc +it is not beside'
cp /bin/false mayfly-cc
exits_with 0 ./mayfly doctor
says '^missing +mayfly-cc .*install clang-22'
