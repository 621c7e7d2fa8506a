#!/bin/sh
# Usage: calculator_test.sh SERVER GUEST. Talks to the server from several clients at once.
set -eu
scratch=$(mktemp -d)
mkfifo "$scratch/output"
"$1" "$2" 0 >"$scratch/output" &
server=$!
trap 'kill "$server"; rm -rf "$scratch"' EXIT
read -r _ _ _ port <"$scratch/output"

talk() { busybox nc 127.0.0.1 "$port"; }

# expect REQUEST PATTERN
expect() {
  reply=$(echo "$1" | talk)
  echo "$1 -> $reply"
  echo "$reply" | grep -q "$2"
}

clients=
for client in 1 2 3 4 5 6; do
  yes "1 @visits" | head -n 50 | talk >"$scratch/replies-$client" &
  clients="$clients $!"
done
expect "1 0 /" "^error: division by zero"
expect "0 collatz" "^error: .*CPU time"
expect "1 @a-name-that-is-much-too-long-for-a-counter" "^error: .*no room"
expect "6 7 *" '^42$'
expect "" '^0$'
expect "port" '^[1-9][0-9]*$'
for client in $clients; do wait "$client"; done
[ "$(sort -n "$scratch"/replies-*)" = "$(seq 300)" ]
