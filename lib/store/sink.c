#include "sink.h"

#include <string.h>

enum {
    SINK_ALIGNMENT = 16, /* the context zeroes what is aligned to a cache line, so we align it ourselves */
    LINE_BYTES = 64,
    SINK_SLACK = 1024 /* so that the key and salt that follow a value seldom move it */
};

static void free_data(const canon_store_sink *sink)
{
    if (sink->data)
        sink->allocator->free(sink->allocator->user, sink->block, sink->capacity + LINE_BYTES,
                              SINK_ALIGNMENT);
}

canon_status sink_reserve(canon_store_sink *sink, size_t more)
{
    if (sink->status == CANON_OK && more > sink->limit - sink->size)
        sink->status = CANON_LIMIT;
    if (sink->status != CANON_OK || more <= sink->capacity - sink->size)
        return sink->status;

    size_t capacity = sink->size + (more > sink->size ? more : sink->size) + SINK_SLACK;
    if (capacity > sink->limit)
        capacity = sink->limit;
    char *block = sink->allocator->allocate(sink->allocator->user, capacity + LINE_BYTES, SINK_ALIGNMENT);
    if (!block)
        return sink->status = CANON_NO_MEMORY;
    char *data = block + -(uintptr_t)block % LINE_BYTES;
    if (sink->size)
        memcpy(data, sink->data, sink->size);
    free_data(sink);
    sink->block = block;
    sink->data = data;
    sink->capacity = capacity;
    return CANON_OK;
}

void sink_free(canon_store_sink *sink)
{
    free_data(sink);
    *sink = (canon_store_sink){.allocator = sink->allocator, .limit = sink->limit};
}

canon_status canon_store_write(canon_store_sink *sink, const void *data, size_t size)
{
    if (!sink)
        return CANON_INVALID_ARGUMENT;
    if (size && !data && sink->status == CANON_OK)
        sink->status = CANON_INVALID_ARGUMENT;
    if (sink_reserve(sink, size) == CANON_OK && size) {
        memcpy(sink->data + sink->size, data, size);
        sink->size += size;
    }
    return sink->status;
}
