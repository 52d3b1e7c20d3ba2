# shellcheck shell=bash
# Debian's cmocka is built for glibc, so other targets build it again from Debian's source. Source common.sh first.

cmocka_source=${root:?}/build-ci/cmocka-source

# With an apt state of its own, which leaves the system's alone.
fetch_cmocka() (
    require_packages xz-utils
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    cd "$state" || exit
    mkdir -p lists/partial cache none
    # shellcheck disable=SC2016
    local line='deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) main'
    as_root apt-get -qq update || say "could not refresh every package list; trying with those at hand"
    apt-get indextargets --format "$line" 'Label: Debian' 'Identifier: Packages' | sort -u >sources.list
    local apt=(apt-get -qq -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)" -o "Dir::Cache=$state/cache"
        -o "Dir::State::lists=$state/lists" -o "Dir::Etc::sourcelist=$state/sources.list"
        -o "Dir::Etc::sourceparts=$state/none")
    "${apt[@]}" update
    "${apt[@]}" source --download-only cmocka >/dev/null
    mkdir -p "$cmocka_source"
    tar --extract --file cmocka_*.orig.tar.xz --directory "$cmocka_source" --strip-components 1
)

# build_cmocka PREFIX COMPILER [OPTION...] archives it with $AR, or else ar.
build_cmocka() {
    [[ ! -f $1/lib/libcmocka.a ]] || return 0
    [[ -f $cmocka_source/src/cmocka.c ]] || fetch_cmocka
    mkdir -p "$1/"{include,lib}
    cp "$cmocka_source/include/cmocka.h" "$1/include"
    "${@:2}" -c -O1 -w -I"$cmocka_source/include" -DHAVE_SIGNAL_H -DHAVE_STRINGS_H -DHAVE_INTTYPES_H \
        -DHAVE_GCC_THREAD_LOCAL_STORAGE -o "$1/cmocka.o" "$cmocka_source/src/cmocka.c"
    ${AR:-ar} rcs "$1/lib/libcmocka.a" "$1/cmocka.o"
}
