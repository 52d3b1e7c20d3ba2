#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *canon_version(void)
{
    return CANON_VERSION_TEXT;
}

const char *canon_status_text(canon_status status)
{
    switch (status) {
#define STATUS_CASE(name, number, text) \
    case name:                          \
        return text;
        CANON_STATUS_LIST(STATUS_CASE)
#undef STATUS_CASE
    }
    return "unknown status";
}

canon_bytes canon_text(const char *text)
{
    return (canon_bytes){text, text ? strlen(text) : 0};
}

void error_format(canon_error *error, size_t offset, const char *format, ...)
{
    if (!error)
        return;
    error->offset = offset;
    error->code = 0;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

/* 0 unless the size could be that of a struct with a field after it. */
static size_t declared_size(const void *sized)
{
    size_t size = 0;
    memcpy(&size, sized, sizeof size);
    return size > sizeof size && size <= LARGEST_STRUCT ? size : 0;
}

bool sized_read(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t size = declared_size(theirs);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return false;
    return size != 0;
}

bool sized_write(void *theirs, const void *ours, size_t our_size)
{
    size_t size = theirs ? declared_size(theirs) : 0;
    if (!size)
        return false;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return true;
}
