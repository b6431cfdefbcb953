# shellcheck shell=bash
# What the shell scripts share.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# Lets checkouts in different folders share ccache's results.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=true

say() { printf '%s\n' "$*" >&2; }

die() {
  say "$(basename "$0"): $*"
  exit 1
}

# One compiler a core, as far as there are 1.5 GB for each.
build_jobs() {
  local cores fit
  cores=$(nproc)
  fit=$(awk '/^MemAvailable/ { print int($2 / 1572864) }' /proc/meminfo)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((fit < 1 ? 1 : fit < cores ? fit : cores))}"
}

# configure FOLDER [OPTION...]
configure() {
  local folder=$1
  shift
  command -v cmake >/dev/null || die "CMake is not installed"
  if [[ ! -e $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then set -- -G Ninja "$@"; fi
  cmake -S "$root" -B "$folder" --log-level=WARNING "$@"
}
