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

# expect VERDICT CHANGE FILE SED_SCRIPT
expect() {
    sed -i -E "$4" "$3"
    ! cmp -s "$3" "$root/$3" || die "$2: the edit no longer applies to $3"
    scripts/check-abi >log 2>&1 || true
    [[ $(tail -n 1 log) == *"$1"* ]] || {
        cat log
        die "$2: expected '$1'"
    }
    say "$2: $1"
    cp "$root/$3" "$3"
    passed=$((passed + 1))
}

context=include/canon/context.h
expect breaks "a function removed" $context 's/^CANON_API (canon_status canon_context_trim)/\1/'
expect breaks "a field inserted" $context 's/^    uint64_t max_devices;/    uint64_t inserted;\n&/'
expect breaks "a struct without a size grown" $context 's/^} canon_allocator;/    void *added;\n&/'
expect breaks "a status renumbered" include/canon/base.h 's/CANON_IO_ERROR, 13/CANON_IO_ERROR, 99/'
expect breaks "a constant changed" include/canon/device.h 's/(define CANON_DEVICE_UNSET) \(-1\)/\1 (-2)/'
expect compatible "an option appended" $context 's/^} canon_context_options;/    uint64_t added;\n&/'
echo "abi: $passed passed, 0 failed"
