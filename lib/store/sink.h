/* A run of bytes that grows up to a limit, and remembers its first failure. */
#ifndef CANON_LIB_STORE_SINK_H
#define CANON_LIB_STORE_SINK_H

#include "support.h"

struct canon_store_sink {
    const canon_allocator *allocator;
    size_t limit;
    char *block;
    char *data; /* in `block`, at a cache line, which the checksum reads fastest */
    size_t size, capacity;
    canon_status status;
};

/* Makes room for `more` bytes at `data + size`, which the caller fills and then adds to `size`. */
canon_status sink_reserve(canon_store_sink *sink, size_t more);

/* Leaves the sink empty and usable. */
void sink_free(canon_store_sink *sink);

static inline canon_bytes sink_bytes(const canon_store_sink *sink)
{
    return (canon_bytes){sink->data, sink->size};
}

#endif
