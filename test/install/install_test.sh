#!/bin/sh
# Usage: install_test.sh BUILD LIBDIR CXX. Installs, moves the prefix, and uses all that is in it.
. "$(dirname "$0")/../support/expect.sh"
build=$1 cxx=$3
source=$(realpath "$(dirname "$0")/../..")
prefix=$scratch/moved
lib=$prefix/$2
export PKG_CONFIG_PATH="$lib/pkgconfig"

exits_with 0 cmake --install "$build" --prefix "$scratch/first"
mv first "$prefix"
cp "$source"/test/install/consumer/* "$source/examples/quickstart/fib.c" .

echo "# Nothing leads back to where it came from"
exits_with 1 grep -rlIF -e "$source" -e "$build" -e "$scratch/first" "$prefix"
exits_with 0 find "$prefix" -lname '/*'
omits .

echo "# The commands"
exits_with 0 "$prefix/bin/mayfly" run /bin/busybox echo hello
says '^hello$'
if [ -e "$build/bin/mayfly-cc" ]; then
  exits_with 0 "$prefix/bin/mayfly" doctor
  says '^ok +mayfly-cc'
  exits_with 0 "$prefix/bin/mayfly-cc" fib.c -o fib
  mv "$prefix" hidden # an annotated program is one file
  exits_with 0 ./fib
  says '6765'
  exits_with 0 env MAYFLY_BACKEND=process ./fib
  says '6765'
  mv hidden "$prefix"
  exits_with 0 "$prefix/bin/mayfly-c++" -shared -fPIC -xc fib.c -o libfib.so
  exits_with 0 ldd libfib.so
  says "$lib/libmayfly.so"
fi

echo "# Consumers, by CMake and by pkg-config"
exits_with 0 cmake -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER="$cxx"
exits_with 0 cmake --build consumer
# shellcheck disable=SC2046 # the flags are several words
{
  exits_with 0 gcc -static guest.c $(pkg-config --cflags mayfly) -o guest
  exits_with 0 g++ -std=c++23 -c host.cpp $(pkg-config --cflags mayfly)
  exits_with 0 g++ host.o $(pkg-config --libs mayfly) -Wl,-rpath,"$lib" -o shared
  exits_with 0 gcc -static host.o $(pkg-config --static --libs mayfly) -o static
}
for host in consumer/with_mayfly consumer/with_static ./shared ./static; do
  exits_with 0 "$host" guest
  says '^42$'
done

echo "# The shared library needs only the C and C++ runtimes"
readelf --dynamic "$lib/libmayfly.so" | grep NEEDED >needed
exits_with 1 grep -Ev '\[(libc|libm|libstdc\+\+|libgcc_s|ld-linux-x86-64)\.so' needed

echo "# It exports only names that the public headers declare"
nm --dynamic --defined-only --demangle --just-symbols "$lib/libmayfly.so" |
  sed -E 's/^(typeinfo|typeinfo name|vtable) for //; s/[[(].*//' | sort -u >exports
exits_with 0 cat exports
says '^mayfly::Image::load$' '^virtine_last_status$'
omits '^std::|core::'
sed -E 's/.*::~?//; s/^operator.*/operator/' exports | while read -r name; do
  grep -rqw -- "$name" "$prefix/include" || fail "$name is exported"
done
