#!/usr/bin/env bash
# Runs `canon store` as a user would. Each function test_* is a case, in a folder of its own.
# shellcheck disable=SC2317
set -uo pipefail
unset CANON_STORE
canon=$1
sample=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/format1.entry
entry=store/05/05772fcca3ea20df23cb26eeb34bccbe.entry
other=store/01/01000000000000000000000000000000

# expect STATUS PATTERN ARGUMENT... leaves both streams in `out`, which must match.
expect() {
    local status=0
    "$canon" store "${@:3}" >out 2>&1 || status=$?
    [[ $status == "$1" ]] && grep -aE -- "$2" out >/dev/null && return
    echo "canon store ${*:3}: status $status, where $1 and /$2/ were expected:"
    cat out
    return 1
}

make_store() {
    mkdir -p "${entry%/*}" "${other%/*}"
    cp "$sample" "$entry"
    : >store/canon.lock
}

test_list_and_stats_print_keys_and_salts_and_count_as_no_use() {
    touch -d '2020-01-02 03:04:05' "$entry"
    expect 0 '^checked 1, damaged 0' verify store
    expect 0 '^2020-01-02 03:04:05 +[0-9]+ B +1.500 s .* kernel\[number=7\]$' list store
    expect 0 '^entries +1$' stats store
    grep -E '^salt +1 with "compiler 1"$' out >/dev/null
    grep -E '^size +8.0 KiB' out >/dev/null
    mv store canon
    XDG_CACHE_HOME=$PWD expect 0 'kernel' list
}

test_the_default_folders_of_programs_are_covered_too() {
    mkdir -p 'c[a]che/canon/'{audio,video}
    cp -r store 'c[a]che/canon/audio/0123456789abcdef'
    cp -r store 'c[a]che/canon/video/0123456789abcdef'
    XDG_CACHE_HOME="$PWD/c[a]che" expect 0 '^folder +.*/canon/video/0123456789abcdef/$' stats
    [[ $(grep -cE '^entries +1$' out) == 2 ]]
    expect 0 '^removed 1 ' clear 'c[a]che/canon/audio'
    [[ $(find 'c[a]che' -name '*.entry') == *canon/video/* ]]
    CANON_STORE=store expect 0 'kernel' list
}

test_stats_says_why_a_store_is_refused_or_cannot_save() {
    chmod go-w store
    expect 0 '^entries +1$' stats store
    [[ $(<out) != *problem* ]]
    CANON_STORE=off expect 0 '^problem +CANON_STORE=off' stats store
    chmod o+w store
    expect 0 '^problem +refused, since other users may write' stats store
    expect 1 'cannot connect|needs hiredis' stats "unix://:secret@$PWD/socket"
    [[ $(<out) != *secret* ]]
    if chown 65534 . 2>/dev/null; then
        HOME=$PWD XDG_CACHE_HOME='' expect 1 'no such folder, .*home of user 65534' stats
    fi
}

test_an_entry_of_format_2_is_checked_with_its_type() {
    mkdir store/21
    cp "${sample%/*}/format2.entry" store/21/618247d8bb2f68eda60f04a6f48f9d60.entry
    expect 0 '^checked 2, damaged 0' verify store
    expect 0 '618247d8  kernel\[number=7\]$' list store
}

test_a_name_with_control_characters_stays_on_its_row() {
    cp "${sample%/*}/two_lines.entry" store/05/85eef0654b1294a096ca53c97992de09.entry # "one\ntwo\033[2J"
    expect 0 '85eef065  one two \[2J\[\]$' list store
}

test_verify_names_what_is_damaged_and_removes_only_that() {
    cp "$sample" "$other.entry"
    expect 1 "^${other#*/}.entry: .*another key" verify store
    expect 0 'another key' list store
    printf x | dd of="$other.entry" bs=1 seek=81 conv=notrunc status=none
    expect 1 'checksum' verify store
    expect 0 '^checked 2, damaged 1, .* removed 1$' verify --remove store
    [[ -f $entry && ! -e $other.entry ]]
    printf '\3' | dd of="$entry" bs=1 seek=12 conv=notrunc status=none
    expect 0 'damaged 0, newer 1, .* removed 0$' verify --remove store
}

test_prune_removes_leftovers_and_then_the_oldest() {
    touch -d yesterday "$other.entry" "$other.part"
    expect 0 '^leftovers +1$' stats store
    expect 0 '^removed 0 .*leftovers removed 1$' prune store
    expect 0 '^removed 0 ' prune --max-bytes 0.5MiB store
    expect 0 '^removed 1 \(8.0 KiB\), kept 1 ' prune --max-bytes 8k store
    [[ -f $entry && ! -e ${other%/*} ]]
    expect 0 'kept 0 \(0 B\)' prune --max-bytes 0 store
}

test_clear_touches_only_the_stores_files() {
    mkdir store/02 store/notes "$other.entry" elsewhere
    touch store/a.entry store/01/a.entry "$other.entry.bak" "store/notes/${entry##*/}" \
        elsewhere/03000000000000000000000000000000.entry
    ln -s ../elsewhere store/03
    find store elsewhere ! -path "${entry%/*}*" | sort >before
    expect 0 '^removed 1 ' clear store
    diff before <(find store elsewhere | sort)
    expect 0 '^removed 0 ' clear elsewhere
    diff before <(find store elsewhere | sort)
}

test_progress_shows_only_on_a_terminal() {
    script --quiet --return --command "$(printf %q "$canon") store verify store" /dev/null </dev/null >shown
    grep -a 'verify: 1 of 1 entries' shown >/dev/null
    expect 0 checked verify store
    [[ $(wc -l <out) == 1 && $(<out) == checked* ]]
}

test_mistakes_are_explained() {
    expect 2 'expected list'
    expect 2 'expected list' store
    expect 2 'clear needs a folder' clear
    expect 2 'one folder' list store store
    expect 2 'is for prune' clear --max-bytes 1G store
    expect 2 'is for verify' list --remove store
    for size in '' -1 1e3 0x10 1X 1.2.3 nan; do
        expect 2 'such as 500M' prune --max-bytes "$size" store
    done
    expect 1 'missing: there is no such folder' list missing
    expect 1 'Not a directory' stats "$entry"
    expect 1 'not nothing' clear ''
    expect 1 'not a URL$' list redis://:secret@cache
    [[ -f $entry && ! -e missing ]]
}

failed=0
for case in $(compgen -A function test_); do
    folder=$(mktemp -d)
    echo "[ RUN      ] $case"
    # Not in an `if`, where the shell would ignore -e.
    (
        set -e
        cd "$folder"
        make_store
        "$case"
    )
    status=$?
    ((status == 0)) && echo "[       OK ] $case" || failed=1
    rm -rf "$folder"
done
exit "$failed"
