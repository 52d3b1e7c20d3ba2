/* A run of bytes that grows. Running out of memory sticks, so a writer checks once, at its end. */
#ifndef CANON_LIB_BUFFER_H
#define CANON_LIB_BUFFER_H

#include "base/heap.h"

struct buffer {
    const struct heap *heap; /* NULL if `data` is the caller's, and cannot grow */
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Makes room for `more` bytes, which may move `data`. */
bool buffer_grow(struct buffer *buffer, size_t more);
void buffer_free(struct buffer *buffer);

/* Adds `size` bytes, not 0, for the caller to fill. NULL on failure. */
static ALWAYS_INLINE void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (UNLIKELY(size > buffer->capacity - buffer->size) && !buffer_grow(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

/* Adds as much of `data` as fits. */
void buffer_put(struct buffer *buffer, const void *data, size_t size);

/* Adds a copy of some of the buffer's own bytes. */
void buffer_repeat(struct buffer *buffer, size_t start, size_t end);

/* Takes out the bytes from `start` to `end`. After buffer_repeat(), this completes a rearrangement. */
void buffer_erase(struct buffer *buffer, size_t start, size_t end);

#endif
