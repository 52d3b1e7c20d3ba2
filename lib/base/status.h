/* Reporting errors, and crossing the interface with structs that carry their size. */
#ifndef CANON_LIB_STATUS_H
#define CANON_LIB_STATUS_H

#include <canon/base.h>

#include "base/compiler.h"

enum {
    LARGEST_STRUCT = 4096
};

/* Fills `error`, which may be NULL. */
void error_format(canon_error *error, size_t offset, const char *format, ...) PRINTF_LIKE(3, 4);

/* Fills `error` and yields `status`. A macro, so that static analysis sees which status that is. */
#define FAIL(error, status, offset, ...) (error_format((error), (offset), __VA_ARGS__), (status))

/* For a status that needs no more words than its own. Passes CANON_OK through. */
static inline canon_status error_from_status(canon_error *error, canon_status status)
{
    if (status != CANON_OK)
        error_format(error, 0, "%s", canon_status_text(status));
    return status;
}

/* Copies the caller's struct, which may be NULL, older or newer, into ours; what it lacks is zero. Returns
 * false if its size was not set, or if it sets a field that this release does not know. */
bool sized_read(void *ours, size_t our_size, const void *theirs);

/* Copies as much of our struct as the caller's has room for, and zeroes the rest of it. Returns false if it
 * is NULL or its size was not set. */
bool sized_write(void *theirs, const void *ours, size_t our_size);

#endif
