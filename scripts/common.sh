# shellcheck shell=bash
# What the scripts share: the checkout's path, the package lists, installing and building. Source it:
#
#     # shellcheck source=scripts/common.sh
#     source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
#     require_packages "${build_packages[@]}"
#     build_canon

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${CANON_BUILD_DIR:-$root/build}

# Debian's names for what the default build needs.
# shellcheck disable=SC2034
build_packages=(gcc g++ make cmake libc6-dev libck-dev libxxhash-dev libjemalloc-dev libcmocka-dev
    libprotobuf-c-dev libprotobuf-dev protobuf-compiler protobuf-c-compiler libfarmhash-dev libjansson-dev
    libhiredis-dev libssl-dev)

# The benchmarks' peers that Debian has.
# shellcheck disable=SC2034
peer_packages=(libtbb-dev libcuckoo-dev liburcu-dev librocksdb-dev libxsmm-dev)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# A command that ends a script through `set -e` may have printed nothing, as when a closed pipe killed it.
report_stop() {
    [[ $- != *e* ]] || say "stopped with status $1 at $2"
}
set -o errtrace
trap 'report_stop "$?" "${BASH_SOURCE[0]##*/}:$LINENO"' ERR

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "installing needs root, and there is no sudo"
    fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

# require_packages PACKAGE... names the Debian packages that are missing and installs them. On other
# systems it lists them all and carries on, since their equivalents may be there.
require_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "this is not Debian or Ubuntu; install your system's equivalents of: $*"
        return 0
    fi

    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "installing missing packages: ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
    as_root "${apt[@]}" update >&2 || say "could not refresh every package list; trying with those at hand"
    as_root "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2 ||
        die "could not install: ${missing[*]}"
}

# build_canon [TARGET...] builds in $build_dir, and leaves standard output to the caller's results.
# shellcheck disable=SC2120
build_canon() {
    cmake -S "$root" -B "$build_dir" --log-level=WARNING >&2 &&
        cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ${1:+--target "$@"} >&2
}

# Builds the libraries alone, unoptimized and with debug information, for the checks that read them. Sets $build_dir.
build_debug_libraries() {
    build_dir=$root/build-ci/debug
    CC=gcc CXX=g++ cmake -S "$root" -B "$build_dir" --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_C_FLAGS_DEBUG=-gdwarf-4 -DCANON_BUILD_PROGRAMS=OFF -DCANON_BUILD_TESTS=OFF -DCANON_INSTALL=OFF >&2
    build_canon
}

# The sanitizers' runtimes crash at random under the wide address randomization of recent kernels.
without_random_addresses() {
    if setarch --addr-no-randomize true 2>/dev/null; then
        setarch --addr-no-randomize "$@"
    else
        command "$@"
    fi
}

# run_tests BUILD_DIR [CTEST OPTION...] also counts cmocka's cases, since CTest counts only programs.
run_tests() {
    local status=0 log=$1/Testing/Temporary/LastTest.log
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}" || status=1
    [[ ! -f $log ]] || awk '
        /^\[ RUN +\]/ { run++ }
        /^\[ +OK \]/ { passed++ }
        /^\[  SKIPPED \] .*test\(s\)/ { skipped += $(NF - 3) }
        END { if (run) printf "cases: %d passed, %d failed, %d skipped\n", passed, run - passed - skipped, skipped }
    ' "$log"
    return "$status"
}

# first_sample LANGUAGE PAGE prints the first block of code in that language.
first_sample() {
    awk -v opening="\`\`\`$1" 'found && /^```/ { exit } found; $0 == opening { found = 1 } END { exit !found }' "$2"
}
