#!/bin/sh
# Runs the same commands natively and in guests, each side in a directory of its own, and compares all that they do.
# shellcheck source=test/cli/common.sh
. "$(dirname "$0")/common.sh"

commands() {
  "$@" seq 20000 >numbers
  "$@" mkdir -p tree/branch/leaf
  "$@" cp numbers tree/branch/copy
  "$@" ln -s branch/copy tree/link
  "$@" ln numbers tree/hard
  "$@" chmod 640 numbers
  "$@" touch -d '2001-02-03 04:05:06' numbers
  "$@" ls -ln numbers
  "$@" stat -c '%a %h %s %Y' numbers tree/hard
  "$@" readlink tree/link
  "$@" sort -rn -o sorted tree/link
  "$@" tail -n 2 sorted
  "$@" head -c 20 <sorted
  "$@" grep -rc 999 tree/branch
  "$@" sed -i 's/1/one/g' sorted
  "$@" awk '{ sum += length() } END { print sum > "sum" }' sorted
  "$@" cat sum missing || echo "status $?"
  "$@" cmp numbers sorted || echo "status $?"
  "$@" dd if=numbers of=part bs=1000 skip=3 count=2
  "$@" truncate -s 100 part
  "$@" od -c part
  "$@" gzip -c numbers | "$@" gunzip | "$@" sha256sum
  "$@" bzip2 -k numbers
  "$@" bzcat numbers.bz2 | "$@" wc
  "$@" tar -cf tree.tar tree
  "$@" mv tree old
  "$@" tar -xf tree.tar
  "$@" diff -r old tree
  "$@" cp -a tree kept
  "$@" find kept | "$@" sort
  "$@" rmdir old || echo "status $?"
  "$@" rm -r old tree.tar
  "$@" mkfifo pipe
  "$@" tee pipe <sum >/dev/null &
  "$@" cat pipe
  wait
  "$@" rm pipe
  # shellcheck disable=SC2016 # the guest's shell expands these
  "$@" sh -c 'cd tree/branch; read -r line <copy; for name in *; do echo "$name $line" >>../list; done'
  "$@" date -u -d @1000000000
  "$@" usleep 1000
}

mkdir native guest
umask 022
(cd native && commands setsid "$busybox") >native.log 2>&1
(cd guest && commands run --allow=write:. --allow=read:/etc/localtime) 2>&1 | sed '/^mayfly: /d; /^  .*rule/d' >guest.log
diff native.log guest.log || fail "the applets printed something else"
diff -r native guest || fail "the applets left other files"
[ "$failures" = 0 ]
