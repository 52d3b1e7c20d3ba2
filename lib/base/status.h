/* Reporting errors, and crossing the interface with structs that carry their size. */
#ifndef CANON_LIB_STATUS_H
#define CANON_LIB_STATUS_H

#include <canon/base.h>

#include "base/compiler.h"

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

/* Copies the caller's struct into ours, which is zeroed if that is NULL. False if its size is not ours. */
bool sized_read(void *ours, size_t size, const void *theirs);

/* Copies our struct, whose `size` is set, into the caller's. False if that is NULL or its size is not ours.
 */
bool sized_write(void *theirs, const void *ours, size_t size);

#endif
