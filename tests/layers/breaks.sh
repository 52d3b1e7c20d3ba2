#!/usr/bin/env bash
# Shows that check.py can fail: adds one fault at a time to a small tree that it accepts.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
passed=0

# expect VERDICT [FILE LINE]...
expect() {
    rm -rf lib
    mkdir -p lib/{base,table,tf}
    echo 'void heap(void);' >lib/base/heap.h
    echo 'void heap(void) {}' >lib/base/heap.c
    echo 'void table(void); static inline void probe(void) { table(); }' >lib/table/table.h
    printf '#include "base/heap.h"\nvoid table(void) { heap(); }\n' >lib/table/table.c
    printf '#include "table.h"\nvoid map(void) { probe(); }\n' >lib/table/map.c
    echo 'void map(void); void context(void) { map(); }' >lib/context.c
    echo 'void context(void); void model(void) { context(); }' >lib/tf/model.c
    local verdict=$1 wanted=$(($# > 1)) status=0
    while (($# > 1)); do
        mkdir -p "lib/$(dirname "$2")"
        echo "$3" >>"lib/$2"
        shift 2
    done
    find "$PWD/lib" -name '*.c' -exec gcc -Ilib -O0 -gdwarf-4 -c {} -o {}.o \;
    mapfile -d '' objects < <(find lib -name '*.o' -print0)
    python3 "$root/tests/layers/check.py" lib "${objects[@]}" >log 2>&1 || status=$?
    [[ $(<log) == *"$verdict"* && $status == "$wanted" ]] || die "expected '$verdict', and got: $(<log)"
    passed=$((passed + 1))
}

expect 'are in order'
expect 'heap.c includes table/table.h, which comes later' base/heap.c '#include "table/table.h"'
expect 'uses context of context.c, which comes later' table/map.c 'void context(void); void f(void) { context(); }'
expect 'a circle' table/table.c 'void map(void); void f(void) { map(); }'
expect 'a circle' table/table.h 'void set(void); static inline void peek(void) { set(); }' \
    table/set.c $'#include "table.h"\nvoid set(void) { probe(); }' table/map.c 'void f(void) { peek(); }'
expect 'inside another library' tf/model.c '#include "../base/heap.h"'
expect 'no place to: novel' novel/file.c 'int novel;'
echo "layers: $passed passed, 0 failed"
