#!/usr/bin/env bash
# Shows that scripts/check-abi can fail: changes a copy of the checkout in one way at a time, and expects each
# break to be refused and each addition to pass.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cd "$root"
cp -r --parents CMakeLists.txt cmake include lib scripts tests/abi "$copy"
cd "$copy"
passed=0

# edit FILE SED_SCRIPT
edit() {
    cp "$1" before
    sed -i -E "$2" "$1"
    ! cmp -s "$1" before || die "the edit no longer applies to $1: $2"
    edited+=("$1")
}

# expect VERDICT CHANGE [FILE SED_SCRIPT] judges the edits since the last call, and undoes them.
expect() {
    (($# == 2)) || edit "$3" "$4"
    scripts/check-abi >log 2>&1 || true
    [[ $(tail -n 1 log) == *"$1"* ]] || {
        cat log
        die "$2: expected '$1'"
    }
    say "$2: $1"
    for file in "${edited[@]}"; do
        cp "$root/$file" "$file"
    done
    edited=()
    passed=$((passed + 1))
}

# Most edits are to tf.h, since the fewest files include it.
tf=include/canon/tf.h
edited=()
expect breaks "a function removed" $tf 's/^CANON_API (canon_status canon_tf_model_get_counts)/\1/'
expect breaks "a field inserted" $tf 's/^    uint64_t body_nodes;/    uint64_t inserted;\n&/'
expect breaks "a field narrowed" $tf 's/^    uint64_t attrs;/    uint32_t attrs;\n    uint32_t added;/'
expect breaks "a struct without a size grown" $tf 's/^} canon_tf_node;/    void *added;\n&/'
expect breaks "a struct with a size grown" $tf 's/^} canon_tf_counts;/    bool added;\n&/'
expect breaks "a flag renumbered" $tf 's/CANON_TF_DEDUP = 4/CANON_TF_DEDUP = 16/'
expect breaks "a constant changed" $tf 's/(define CANON_TF_MAX_BYTES) 0x7/\1 0x3/'
expect breaks "a status renumbered" include/canon/base.h 's/CANON_IO_ERROR, 13/CANON_IO_ERROR, 99/'

edit include/canon/base.h 's/^    X\(CANON_OK, 0, .*/&\n    X(CANON_ADDED, 99, "added") \\/'
# shellcheck disable=SC2016
edit lib/tf/model.c '$a CANON_API int canon_added(void);\nint canon_added(void) { return 0; }'
expect compatible "a status and a function added"
echo "abi: $passed passed, 0 failed"
