#!/bin/sh
# shellcheck source=test/cli/common.sh
. "$(dirname "$0")/common.sh"

mkdir data out "it's"
echo hello >data/file
echo odd >"it's/a file"

# The program gets its arguments, its streams and the variables that were named, and its status is passed on.
expect 0 "mayfly 0." "$mayfly" --version
prints "a -- --trace" "$mayfly" run "$busybox" -- echo a -- --trace
export INHERITED=1
prints "1 2=3," run "--env=A=1 2=3" awk 'BEGIN { print ENVIRON["A"] "," ENVIRON["INHERITED"] }'
prints hello run cat <data/file
expect 42 "" run sh -c 'exit 42'
expect 134 "aborted" run sh -c 'kill -ABRT $$'
expect 124 "deadline of 50 ms" run --timeout=50 sleep 1000
expect 124 "deadline of 50 ms" run --timeout=50 awk 'BEGIN { while (1); }'
expect 1 "memory" run --memory=16M dd if=/dev/zero of=/dev/null bs=32M count=1
expect 0 "1+0 records out" run --memory=64M dd if=/dev/zero of=/dev/null bs=32M count=1
first_line() { run yes | head -n 1; }
expect 0 y first_line

# A denial is an error number, and is listed only if the program fails.
expect 1 "Permission denied" run cat data/file
expect 1 "the rule \"read:$scratch/data/file\" would allow it" run cat data/file
expect 1 "the rule \"write:$scratch/data/file\" would allow it" run --allow=read:data truncate -s 0 data/file
expect 2 "no rule allows this syscall" run --allow=all sh -c 'true | true'
prints hello run --allow=read:data cat data/file
prints absent run sh -c 'test -e data/file || echo absent'

expect 0 'write(1, 0x' run --trace echo traced
expect 1 '"data/file", 0x0, 0) = -EACCES (denied: the rule' run --trace cat data/file
expect 0 'exit_group(0) = ?' run --trace true

# The rules that a run needed are narrow, and are enough to repeat it.
probe=--allow=stat:/etc/busybox.conf # which busybox looks for unless it is root
prints "mayfly: this run needed no further rules" run --learn "$probe" true
prints "mayfly: this run needed these rules:
  --allow read:$scratch/data/file
  --allow write:$scratch/out/copy" run --learn "$probe" cp data/file out/copy
repeats() {
  rules=$(run --learn "$@" 2>&1 >/dev/null | sed -n 's/^  --allow/--allow/p' | tr '\n' ' ')
  case $rules in *" read:/ "* | *"read:$scratch "* | *"write:$scratch "*) fail "$* learnt $rules" ;; esac
  rm -rf out/*
  eval "\"\$mayfly\" run $rules \"\$busybox\" \"\$@\"" >/dev/null || fail "$* under $rules"
}
repeats mkdir -p "$scratch/out/a/b"
repeats cp -r data out
repeats sed -i s/hello/bye/ data/file
repeats cat "it's/a file"
repeats realpath data/file

# Bad input is named.
expect 125 "A command is required" "$mayfly"
expect 125 "FILE is required" "$mayfly" run
expect 125 "--bogus" run --bogus true
expect 125 'bad rule "read"' run --allow=read true
expect 125 "--timeout" run --timeout=0 true
expect 125 "negative" run --memory=-1 true
expect 125 "memory limit" run --memory=1K true
expect 125 "NAME=VALUE" run --env=A true
expect 126 "No such file" "$mayfly" run missing
expect 126 "ELF" "$mayfly" run "it's/a file"

[ "$failures" = 0 ]
