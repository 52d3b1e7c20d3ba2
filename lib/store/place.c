#include "place.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "checksum.h"
#include "entry.h"

const char *place_from_environment(void)
{
    const char *place = secure_getenv(PLACE_VARIABLE);
    return place && *place ? place : NULL;
}

/* NULL unless the variable holds an absolute path, as the XDG specification asks. */
static const char *folder_from_environment(const char *variable)
{
    const char *path = secure_getenv(variable);
    return path && *path == '/' ? path : NULL;
}

/* Drops each needless slash and `.` of an absolute path, so that its usual spellings compare equal. */
static void tidy_path(char *path)
{
    char *end = path;
    for (const char *at = path; *at; at++) {
        const char *next = at + (at[1] == '.' ? 2 : 1);
        if (*at == '/' && (*next == '/' || !*next))
            at = next - 1;
        else
            *end++ = *at;
    }
    end[end == path] = '\0';
}

canon_status place_of_location(const char *location, char *out, canon_error *error)
{
    char current[PATH_MAX];
    out[0] = '\0';
    const char *base = location ? NULL : folder_from_environment("XDG_CACHE_HOME");
    if (!location)
        location = base ? "canon" : "~/.cache/canon";
    if (strncmp(location, "~/", 2) == 0) {
        location += 2;
        base = folder_from_environment("HOME");
        if (!base)
            return store_fail(error, CANON_IO_ERROR, "there is no home folder, since HOME is not set");
    } else if (*location == '~') {
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a folder in the home folder is written ~/NAME, and any other with a ~ as ./~NAME");
    } else if (!base && *location != '/') {
        base = getcwd(current, sizeof current);
        if (!base)
            return store_fail_errno(error, "find the current folder");
    }
    if (snprintf(out, PATH_MAX, "%s%s%s", base ? base : "", base ? "/" : "", location) >= PATH_MAX) {
        out[0] = '\0';
        return store_fail(error, CANON_INVALID_ARGUMENT, "the folder's path is too long");
    }
    tidy_path(out);
    return CANON_OK;
}

static const char *last_part_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool find_executable(char *out)
{
    /* The kernel adds this once the program has been rebuilt or upgraded. */
    static const char deleted[] = " (deleted)";
    ssize_t size = readlink("/proc/self/exe", out, PATH_MAX - 1);
    if (size <= 0)
        return false;
    out[size] = '\0';
    size_t added = sizeof deleted - 1;
    if ((size_t)size > added && strcmp(out + size - added, deleted) == 0)
        out[(size_t)size - added] = '\0';
    return true;
}

struct library_search {
    uintptr_t function;
    size_t objects_seen;
    char name[64]; /* empty if the function is the executable's */
};

static int find_library(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct library_search *search = argument;
    bool is_executable = search->objects_seen++ == 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t offset = search->function - object->dlpi_addr - object->dlpi_phdr[i].p_vaddr;
        if (object->dlpi_phdr[i].p_type != PT_LOAD || offset >= object->dlpi_phdr[i].p_memsz)
            continue;
        /* Up to the first dot, after which its version stands. */
        const char *name = is_executable ? "" : last_part_of(object->dlpi_name);
        snprintf(search->name, sizeof search->name, "%.*s", (int)strcspn(name, "."), name);
        return 1;
    }
    return 0;
}

canon_status place_of_program(const canon_store_options *options, char *out, canon_error *error)
{
    char executable[PATH_MAX], all[PATH_MAX];
    out[0] = '\0';
    canon_status status = place_of_location(NULL, all, error);
    if (status != CANON_OK)
        return CANON_IO_ERROR;
    if (!find_executable(executable))
        return store_fail_errno(error, "read /proc/self/exe, which names the default folder");
    /* An interpreter is the executable of many programs, and their plugins tell them apart. */
    struct library_search library = {.function = (uintptr_t)options->load};
    dl_iterate_phdr(find_library, &library);

    canon_fingerprint id = store_entry_name(store_checksum(options->salt.data, options->salt.size),
                                            store_checksum(executable, strlen(executable)));
    char digits[NAME_DIGITS + 1];
    store_print_name(&id, digits);
    if (snprintf(out, PATH_MAX, "%s/%.128s%s%s/%.*s", all, last_part_of(executable), *library.name ? "+" : "",
                 library.name, PLACE_ID_DIGITS, digits) < PATH_MAX)
        return CANON_OK;
    out[0] = '\0';
    return store_fail(error, CANON_IO_ERROR, "the default folder's path is too long");
}

static bool is_in_folder_from_environment(const char *path, const char *variable)
{
    char folder[PATH_MAX];
    const char *given = folder_from_environment(variable);
    if (!given || place_of_location(given, folder, NULL) != CANON_OK)
        return false;
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || !path[size]);
}

bool place_is_in_home(const char *path)
{
    return is_in_folder_from_environment(path, "HOME") ||
           is_in_folder_from_environment(path, "XDG_CACHE_HOME");
}
