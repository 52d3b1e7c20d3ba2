#include "support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define SHORTEST_PAUSE (MILLISECOND / 10)
#define LONGEST_PAUSE (25 * MILLISECOND)

canon_status store_fail(canon_error *error, canon_status status, const char *format, ...)
{
    if (!error)
        return status;
    error->offset = 0;
    error->code = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return status;
}

canon_status store_fail_errno(canon_error *error, const char *action)
{
    /* Both glibc and musl have %m, while their strerror_r() differ. */
    const char *format = "cannot %s: %m";
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#pragma GCC diagnostic ignored "-Wformat"
    return store_fail(error, CANON_IO_ERROR, format, action);
#pragma GCC diagnostic pop
}

void store_locate_error(canon_error *error, canon_status status, const char *place)
{
    canon_error cause = *error;
    cause.message[sizeof cause.message - 1] = '\0';
    store_fail(error, status, "%.250s: %s", place,
               *cause.message ? cause.message : canon_status_text(status));
    error->code = cause.code;
}

uint64_t store_read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t store_monotonic_ns(void)
{
    return store_read_clock(CLOCK_MONOTONIC);
}

uint64_t store_wall_ns(void)
{
    return store_read_clock(CLOCK_REALTIME);
}

uint64_t store_deadline(uint64_t ns)
{
    uint64_t now = store_monotonic_ns();
    return ns > UINT64_MAX - now ? UINT64_MAX : now + ns;
}

bool store_pause(uint64_t began, uint64_t deadline)
{
    uint64_t now = store_monotonic_ns();
    if (now >= deadline)
        return false;
    uint64_t pause = SHORTEST_PAUSE + (now - began) / 8;
    if (pause > LONGEST_PAUSE)
        pause = LONGEST_PAUSE;
    if (pause > deadline - now)
        pause = deadline - now;
    nanosleep(&(struct timespec){.tv_nsec = (long)pause}, NULL);
    return true;
}

void *store_allocate(const canon_allocator *allocator, size_t size)
{
    void *memory = allocator->allocate(allocator->user, size, _Alignof(max_align_t));
    return memory ? memset(memory, 0, size) : NULL;
}

void store_free(const canon_allocator *allocator, void *memory, size_t size)
{
    if (memory)
        allocator->free(allocator->user, memory, size, _Alignof(max_align_t));
}

void store_print_name(const canon_fingerprint *name, char out[NAME_DIGITS + 1])
{
    for (size_t i = 0; i < sizeof name->bytes; i++) {
        out[2 * i] = HEX_DIGITS[name->bytes[i] >> 4];
        out[2 * i + 1] = HEX_DIGITS[name->bytes[i] & 15];
    }
    out[NAME_DIGITS] = '\0';
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool store_is_url(const char *location)
{
    if (location[strcspn(location, ":/")] == ':' || strstr(location, "://") ||
        strcasestr(location, "password="))
        return true;
    /* A URL that has lost its scheme, or the colon after that. */
    bool is_plainly_a_path = (location[0] == '/' && location[1] != '/') || begins_with(location, "./") ||
                             begins_with(location, "../") || begins_with(location, "~/");
    return !is_plainly_a_path && strchr(location, '@');
}
