#!/bin/sh
# shellcheck source=test/cli/common.sh
. "$(dirname "$0")/common.sh"
export MAYFLY_CACHE="$scratch/cache"

cat >m.wat <<'WAT'
(module
  (memory 1)
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "echo") (param i64 f32 f64 v128 externref) (result i64 f32 f64 v128 externref)
    (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4))
  (func $quotient (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
  (func $outer (export "divide") (param i32) (result i32) (i32.add (call $quotient (local.get 0)) (i32.const 1)))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
  (func (export "load") (param i32) (result i32) (i32.load (local.get 0)))
  (func (export "nothing"))
  (func (export "spin") (loop (br 0))))
WAT
wat2wasm --debug-names m.wat
echo '(import "wasi_snapshot_preview1" "proc_exit" (func (param i32))) (func (export "f"))' >imports.wat
wat2wasm imports.wat
head -c 40 m.wasm >cut.wasm

invoke() {
  name=$1
  shift
  "$mayfly" run --invoke "$name" m.wasm -- "$@"
}
entries() { find cache -type f | wc -l; }

# Without an output, compiling fills the cache that running uses.
prints "" "$mayfly" compile m.wasm
prints 1 entries
prints 5 invoke add 2 3
prints 1 entries

# Values of every type go in and come out.
prints -3 invoke add -1 -2
prints 254 invoke add 4294967295 0xff
prints "" invoke nothing
prints "$(printf '%s\n' -9223372036854775808 0.1 -inf 0x000000000000000a000000000000000b null)" \
  invoke echo -9223372036854775808 0.1 -inf 0xa000000000000000b null

# A trap is named, with a backtrace, and limits hold.
for text in "trap: integer divide by zero" "  in quotient" "  in outer"; do expect 134 "$text" invoke divide 0; done
expect 134 "out of bounds memory access" invoke load 65536
expect 124 "50 ms" "$mayfly" run --timeout 50 --invoke spin m.wasm
prints 1 "$mayfly" run --memory 4M --invoke grow m.wasm 16
prints -1 "$mayfly" run --memory 4M --invoke grow m.wasm 64

# Each mistake is named.
expect 125 "add(i32, i32) -> i32 takes 2 arguments, not 1" invoke add 1
for word in 1.5 4294967296 -2147483649 "" 0x 0x-1 "1 "; do expect 125 "'$word', which is no i32" invoke add 1 "$word"; done
expect 125 "argument 2 of echo" invoke echo 1 1e60 1 0x1 null
expect 125 "which is no v128" invoke echo 1 1 1 1 null
expect 125 "no function named 'absent'" invoke absent
expect 125 "excludes" "$mayfly" run --allow all --invoke nothing m.wasm
expect 126 "with --invoke" "$mayfly" run m.wasm
expect 126 "wat2wasm" "$mayfly" run m.wat
expect 126 "wat2wasm" "$mayfly" run --invoke add m.wat
expect 126 "wat2wasm" "$mayfly" compile m.wat
expect 126 "is not Wasm" "$mayfly" run --invoke add "$busybox"
expect 126 "imports wasi_snapshot_preview1.proc_exit" "$mayfly" run --invoke f imports.wasm
expect 126 "cut.wasm: " "$mayfly" compile cut.wasm -o cut.out
[ ! -e cut.out ] || fail "a refused module left an output"
expect 126 "abacus" "$mayfly" compile -march=abacus m.wasm
expect 125 "would replace the module" "$mayfly" compile m.wasm -o ./m.wasm
expect 125 "No space left" "$mayfly" compile m.wasm -o /dev/full
expect 125 "cannot use /dev/null as a cache" env MAYFLY_CACHE=/dev/null "$mayfly" compile m.wasm

# An output is for x86-64-v2 unless -march says otherwise, and runs without the compiler.
prints "" "$mayfly" compile m.wasm -o default.out
prints "" "$mayfly" compile m.wasm -o v2.out -march=x86-64-v2
prints "" "$mayfly" compile m.wasm -o v3.out -march=x86-64-v3
prints "" "$mayfly" compile m.wasm -o plain.out --no-segue
cmp default.out v2.out || fail "the default is not x86-64-v2"
for other in v3.out plain.out; do ! cmp -s default.out "$other" || fail "$other is as the default"; done
prints 5 env MAYFLY_WASM_COMPILER=/absent "$mayfly" run --invoke add default.out 2 3
expect 126 "with --invoke" "$mayfly" run default.out
without_avx2() { GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 "$mayfly" run --invoke add "$1" 2 3; }
prints 5 without_avx2 default.out
expect 126 "avx2" without_avx2 v3.out

# Progress is drawn only on a terminal.
awk 'BEGIN { for (i = 0; i < 4; ++i) { print "(func (export \"" i "\")"; for (j = 0; j < 20000; ++j) print "i32.const 1 drop"; print ")" } }' >large.wat
wat2wasm large.wat
prints "" "$mayfly" compile large.wasm -o large.out
expect 0 "100%" env SHELL=/bin/sh script -qec "'$mayfly' compile large.wasm -o large.out" /dev/null

# A program that lies elsewhere finds the compiler through the `mayfly` on PATH.
mkdir -p elsewhere/bin
cp "$mayfly" elsewhere/bin/program
expect 125 "set MAYFLY_WASM_COMPILER" env PATH=/absent elsewhere/bin/program compile m.wasm
prints "" env PATH="/absent:$(dirname "$mayfly")" elsewhere/bin/program compile m.wasm

[ "$failures" = 0 ]
