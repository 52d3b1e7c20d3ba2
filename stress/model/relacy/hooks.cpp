/* The calls that -fsanitize=thread inserts, and those of <string.h> that it leaves to its own library. */
#include <cstring>

#include "model.h"

extern "C" {

#define ACCESSES_OF(size)                 \
    void __tsan_read##size(void *place)   \
    {                                     \
        model_access(place, size, false); \
    }                                     \
    void __tsan_write##size(void *place)  \
    {                                     \
        model_access(place, size, true);  \
    }
ACCESSES_OF(1)
ACCESSES_OF(2)
ACCESSES_OF(4)
ACCESSES_OF(8)
ACCESSES_OF(16)

void __tsan_read_range(void *place, size_t size)
{
    model_access(place, size, false);
}

void __tsan_write_range(void *place, size_t size)
{
    model_access(place, size, true);
}

void *model_memset(void *place, int byte, size_t size)
{
    model_access(place, size, true);
    return memset(place, byte, size);
}

void *model_memcpy(void *to, const void *from, size_t size)
{
    model_access(from, size, false);
    model_access(to, size, true);
    return memcpy(to, from, size);
}

void __tsan_init(void)
{
}

/* The library's annotations of sections, which the model must do without. */

void __tsan_acquire(void *)
{
}

void __tsan_release(void *)
{
}
}
