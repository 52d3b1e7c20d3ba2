# Joins the sources that it is given, each after the headers of lib/ that it is the first to include, and gives
# every name that is not public internal linkage. It relies on clang-format's layout, in which a declaration at the
# top level begins in the first column. No two files may use one name for different things.
#
#     cd lib; awk -v version=VERSION -v out=FILE -f amalgamate.awk SOURCE...

function stop(reason) {
    print "amalgamate: " reason >"/dev/stderr"
    exit 1
}

function emit(line) {
    print line >out
}

function print_opening() {
    emit("/* canon " version ": all of libcanon in one file, under the licence in LICENSE.canon.")
    emit(" * scripts/amalgamate made it from lib/, which is the place for changes.")
    emit(" *")
    emit(" *     cc -O2 -I. -c canon.c")
    emit(" *")
    emit(" * Add -DCANON_API= -fvisibility=hidden to export nothing. On Windows, link with -lsynchronization. */")
    emit("#ifndef _GNU_SOURCE")
    emit("#define _GNU_SOURCE")
    emit("#endif")
    emit("#define CANON_VERSION_TEXT \"" version "\"")
    emit("#define CANON_SINGLE_FILE")
    emit("")
    emit("/* One file's local name may be another's private one, and a header may offer more than is used. */")
    emit("#pragma GCC diagnostic ignored \"-Wshadow\"")
    emit("#pragma GCC diagnostic ignored \"-Wunused-function\"")
    emit("")
    emit("#ifdef CANON_TESTING /* the tests reach inside */")
    emit("#define PRIVATE")
    emit("#define PRIVATE_DECLARATION extern")
    emit("#else")
    emit("#define PRIVATE static")
    emit("#define PRIVATE_DECLARATION PRIVATE")
    emit("#endif")
}

function has_external_linkage(line) {
    return line ~ /^[A-Za-z_]/ &&
        line !~ /(^|[ )])static / &&
        line !~ /^(typedef|extern|_Static_assert)/ &&
        line !~ /^(struct|union|enum)( [^=]*[{]( *\/[*].*)?$| [a-z_0-9]+;| [{])/ &&
        (line !~ /^[A-Z_0-9]+[(]/ || line ~ /^THREAD_LOCAL/) && # any other macro
        line !~ /^[a-z_0-9]+:/ # a label
}

function is_public(line) {
    return line ~ /(^|[ *])canon_[a-z_0-9]+[(]/
}

# The compiler reports every other clash, but would take two `static int count;` for one variable.
function note_variables(path, line,    names, count, i) {
    gsub(/_Atomic[(][^)]*[)]|_Alignas[(][^)]*[)]|\[[^]]*\]| = [^,;]*/, "", line)
    sub(/[)][(].*[)];/, ";", line) # a pointer to a function
    sub(/[(][*]/, "", line)
    if (line ~ /^[^;]*[({]/ || !sub(/;.*/, "", line))
        return
    count = split(line, names, ",")
    for (i = 1; i <= count; i++) {
        sub(/.*[ *]/, "", names[i])
        if (names[i] in variables)
            stop("lib/" variables[names[i]] " and lib/" path " both have a variable `" names[i] "`")
        variables[names[i]] = path
    }
}

# Ahead of the file, since a header that it includes under a condition may be needed without it later.
function print_headers_of(path,    line, parts) {
    while ((getline line < path) > 0)
        if (line ~ /^#include "/ && split(line, parts, "\"") && parts[2] != "reclaim/epoch_ck.h")
            print_file(parts[2])
    close(path)
}

function print_file(path,    line, status, continues, macros) {
    if (path in printed)
        return
    printed[path] = 1
    print_headers_of(path)
    emit("\n/* ---- lib/" path " ---- */\n")
    while ((status = (getline line < path)) > 0) {
        if (line ~ /^#include "/)
            continue
        if (path ~ /[.]c$/ && match(line, /^#define [A-Za-z_0-9]+/))
            macros = macros "#undef " substr(line, 9, RLENGTH - 8) "\n"
        if (line ~ /^static /)
            note_variables(path, line)
        if (!continues && !sub(/^extern HIDDEN /, "PRIVATE_DECLARATION ", line) &&
            has_external_linkage(line) && !is_public(line))
            line = "PRIVATE " line
        # The name of a function may be on the line after its type.
        continues = line ~ /\\$/ || (line ~ /^[A-Za-z_]/ && line ~ /[a-zA-Z_*]$/)
        emit(line)
    }
    if (status < 0)
        stop("cannot read lib/" path)
    close(path)
    printf "%s", macros >out
}

# The systems' files come last, so that their headers' macros reach nothing else.
BEGIN {
    print_opening()
    for (i = 1; i < ARGC; i++)
        if (ARGV[i] !~ /^base\/os_/)
            print_file(ARGV[i])
    for (i = 1; i < ARGC; i++)
        print_file(ARGV[i])
}
