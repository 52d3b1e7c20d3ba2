#!/usr/bin/env bash
# weigh.sh OPTION... links small.c statically with these options, which bring canon, and fails if that adds too much.
set -euo pipefail
most_code=100000 most_zeroed=16384
program=$(mktemp)
trap 'rm -f "$program"' EXIT

# Prints the bytes of code and data, and of zeroed memory.
weigh() {
    gcc -O2 -static -Wl,--gc-sections,--fatal-warnings -o "$program" "$(dirname "${BASH_SOURCE[0]}")/small.c" "$@" &&
        "$program" >/dev/null && size "$program" | awk 'NR == 2 { print $1 + $2, $3 }'
}

without=$(weigh -DWITHOUT_CANON)
with=$(weigh "$@")
code=$((${with% *} - ${without% *})) zeroed=$((${with#* } - ${without#* }))
echo "the cache adds $code bytes of code and data (at most $most_code), and $zeroed of zeroed memory (at most $most_zeroed)"
((code <= most_code && zeroed <= most_zeroed))
