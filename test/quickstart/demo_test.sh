#!/bin/sh
# Usage: demo_test.sh FOLDER, which holds the quickstart's programs.
. "$(dirname "$0")/../support/expect.sh"

exits_with 0 "$1/fib"
says '^fib\(20\) = 6765$' 'crash is contained' 'null' 'fib\.c:7' 'endless loop' '100 ms' 'fib\(30\) = 832040$'

exits_with 0 "$1/costs"
says 'a call in a guest.* [0-9.]+ us' 'a thread.* [0-9.]+ us' 'forked.* [0-9.]+ us'
if [ "$MAYFLY_BACKEND" = kvm ]; then
  says 'backend is KVM.*as MAYFLY_BACKEND asks' 'bare VM exit.* [0-9.]+ us'
else
  says 'backend is a process.*as MAYFLY_BACKEND asks'
  omits 'bare VM exit'
fi

exits_with 0 env -u MAYFLY_BACKEND "$1/costs"
says 'backend is (KVM.*the first choice|a process.*because KVM cannot be used)'
