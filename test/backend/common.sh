# shellcheck shell=sh disable=SC2034
# The argument of each test here is the build folder.
. "$(dirname "$0")/../support/expect.sh"
unset MAYFLY_BACKEND
build=$1
PATH=$build/test/backend:$build/bin:$PATH

no_access='cannot open /dev/kvm: Permission denied; join the group'
no_device='cannot open /dev/kvm: No such file or directory; enable virtualisation'
no_seccomp='cannot install a seccomp filter.*: Operation not permitted'

has_kvm() { [ -c /dev/kvm ] && (: <>/dev/kvm) 2>/dev/null; }
with_neither() { refuse kvm-access refuse seccomp "$@"; }
