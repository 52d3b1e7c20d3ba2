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
    expect 'a rate for each form of key and each baseline' 22 '$7 == "Mops/s" && $4 > 0' kernel-hot kernel-1k \
        --threads 2 --impl canon,canon-key,canon-named,canon-attrs,canon-interned,canon-extended,canon-args,canon-cpp,canon-fields,mutex,sharded
    # LRU has about 62% here. A baseline that kept too much or too little would make the rates incomparable.
    expect 'the hit ratio of a cache of 20,000' 3 '$1 == "kernel-evict-hits" && $4 > 56 && $4 < 73' kernel-evict \
        --threads 2 --impl canon,mutex,sharded
    expect 'the same under a bound in bytes' 2 '$1 == "kernel-bytes-hits" && $4 > 56 && $4 < 73' kernel-bytes \
        --threads 1 --impl canon,canon-reserve
    expect 'a quarter of hits in room for a quarter' 3 '$1 == "kernel-small-hits" && $4 > 20 && $4 < 30' kernel-small \
        --threads 1 --impl canon,mutex,sharded
    expect 'a rate with references held' 2 '$7 == "Mops/s" && $4 > 0' kernel-held --threads 2 --impl canon,mutex
    # The textbook's string of references, on which three frames have 12 faults under LRU and 9 at best.
    printf '%s\n' 7 0 1 2 0 3 0 4 2 3 0 3 2 1 2 0 1 7 0 1 |
        expect 'LRU and the optimum' 2 '$2 == "lru" && $4 == 40 || $2 == "optimum" && $4 == 55' trace - --capacity 3
    printf '%s\n' 1 2 1 2 | expect 'hits where all fits' 2 '$4 == 50' trace - --bytes 3000000
    printf '%s\n' 1 2 1 2 | expect 'no hits where nothing fits' 2 '$4 == "0.00"' trace - --bytes 1000
    if [[ -e ${bench%/*}/../lib/peers/libxsmm.so ]]; then
        expect "a rate for libxsmm's dispatch" 1 '$7 == "Mops/s" && $4 > 0' kernel-16 --threads 2 --impl libxsmm
    fi
}
