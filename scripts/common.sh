# shellcheck shell=bash
# What every script starts with. It moves to the top of the source tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
source scripts/packages.sh

heading() { printf '\n== %s\n' "$*"; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

as_nobody() { as_root setpriv --reuid=nobody --regid=nogroup --clear-groups --reset-env "$@"; }

# configure FOLDER [CMAKE_OPTION]...
configure() {
  cmake -B "$1" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 "${@:2}"
}

# The same, with all that the tests need. Through ccache, the lanes share what they compile alike, such as mayfly-cc.
configure_for_tests() {
  install_packages "${library_packages[@]}" "${compiler_packages[@]}" "${test_packages[@]}"
  configure "$1" -DMAYFLY_WERROR=ON -DMAYFLY_TESTS=ON -DMAYFLY_BENCHMARKS=ON -DMAYFLY_UNITY=OFF \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}"
}

# build FOLDER [TARGET]...
build() { ninja -C "$1" -j "$(nproc)" "${@:2}"; }

ctest_options=(--output-on-failure --no-tests=error --parallel "$(nproc)")

can_use_kvm() { MAYFLY_BACKEND=kvm "$1/bin/mayfly" run /bin/busybox true; }

# run_tests FOLDER [CTEST_OPTION]... runs them on each backend that can be had here.
run_tests() {
  local without=()
  if ! can_use_kvm "$1"; then
    echo "Not run: the tests on this machine's KVM, for the reason above."
    without=(--exclude-regex ':kvm$')
  fi
  ctest --test-dir "$1" "${ctest_options[@]}" "${without[@]}" "${@:2}"
}
