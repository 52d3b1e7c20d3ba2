#!/usr/bin/env bash
# The kernel workloads of the canon-bench that is given, which itself checks every answer and each count of builds.
set -euo pipefail
bench=$1

# expect WHAT ROWS CONDITION ARGUMENT...: exactly so many rows of the TSV meet the awk condition.
expect() {
    local tsv
    tsv=$("$bench" "${@:4}" --seconds 0.01 --format tsv)
    [[ $(awk -F '\t' "$3" <<<"$tsv" | wc -l) == "$2" ]] || {
        printf 'expected %s, but got:\n%s\n' "$1" "$tsv" >&2
        exit 1
    }
}

# shellcheck disable=SC2016 # the dollars are awk's
{
    expect 'a rate for each form of key and each baseline' 18 '$7 == "Mops/s" && $4 > 0' kernel-hot kernel-1k \
        --threads 2 --impl canon,canon-key,canon-named,canon-attrs,canon-interned,canon-extended,canon-args,mutex,sharded
    # LRU has about 62% here. A baseline that kept too much or too little would make the rates incomparable.
    expect 'the hit ratio of a cache of 20,000' 3 '$1 == "kernel-evict-hits" && $4 > 56 && $4 < 73' kernel-evict \
        --threads 2 --impl canon,mutex,sharded
}
