# shellcheck shell=bash disable=SC2034
# The Debian 12 packages that each job needs, and a way to install them.

library_packages=(clang-22 cmake g++ libcli11-dev libdw-dev libfmt-dev libseccomp-dev nasm ninja-build pkgconf)
compiler_packages=(libclang-22-dev libzstd-dev lld-22 llvm-22-dev wabt zlib1g-dev)
test_packages=(
  autoconf automake busybox-static catch2 ccache curl libbenchmark-dev libclang-rt-22-dev libpng-dev librapidcheck-dev
  libssl-dev make nlohmann-json3-dev openssl wabt wrk zlib1g-dev
)
lint_packages=(
  clang-format-22 clang-tidy-22 git jq shellcheck
  duktape-dev libbz2-dev libexpat1-dev liblua5.4-dev liblz4-dev liblzma-dev libstb-dev libxxhash-dev libzstd-dev # for benchmarks/wasm
)
qemu_packages=(busybox-static cpio qemu-system-x86)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE... installs those that are missing. Other distributions name them differently, so there it
# only lists them, and leaves the build to find what it can.
install_packages() {
  if ! grep -qsx 'ID=debian' /etc/os-release; then
    echo "This is not Debian, so nothing is installed. You need the equivalents of these packages: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
    return 1
  fi
  # One unreachable source need not matter, and if it does the next command says so.
  as_root apt-get -qq update || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}"
}
