# shellcheck shell=bash
# Sourced by the other scripts: goes to the project's root, and finds the tools that scripts/setup installs there.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
PATH="$PWD/spec/node_modules/.bin:$PATH:$PWD/build-tools/bin"

# shellcheck disable=SC2034 # for those scripts
build=${COSMID_BUILD:-build}

# build_in FOLDER [CMAKE OPTION...] builds cosmid, and prints the log only if that fails.
build_in() {
  local log
  echo "Building in $1" >&2
  log=$(cmake -S . -B "$@" 2>&1 && cmake --build "$1" --parallel "$(nproc)" 2>&1) && return
  echo "$log" >&2
  return 1
}
