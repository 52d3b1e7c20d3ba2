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

static size_t declared_size(const void *sized)
{
    size_t size = 0;
    memcpy(&size, sized, sizeof size);
    return size;
}

bool sized_read(void *ours, size_t size, const void *theirs)
{
    bool is_given = theirs && declared_size(theirs) == size;
    if (is_given)
        memcpy(ours, theirs, size);
    else
        memset(ours, 0, size);
    return is_given || !theirs;
}

bool sized_write(void *theirs, const void *ours, size_t size)
{
    if (!theirs || declared_size(theirs) != size)
        return false;
    memcpy(theirs, ours, size);
    return true;
}
