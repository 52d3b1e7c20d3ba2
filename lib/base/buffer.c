#include "base/buffer.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 256
};

bool buffer_grow(struct buffer *buffer, size_t more)
{
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    if (capacity < buffer->size + more)
        capacity = buffer->size + more;
    char *data = buffer->heap && !buffer->failed ? heap_alloc(buffer->heap, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    buffer_free(buffer);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_free(struct buffer *buffer)
{
    heap_free(buffer->heap, buffer->data, buffer->capacity);
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    if (size > buffer->capacity - buffer->size && !buffer_grow(buffer, size))
        size = buffer->capacity - buffer->size;
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

void buffer_repeat(struct buffer *buffer, size_t start, size_t end)
{
    char *to = end > start ? buffer_extend(buffer, end - start) : NULL;
    if (to)
        memcpy(to, buffer->data + start, end - start);
}

void buffer_erase(struct buffer *buffer, size_t start, size_t end)
{
    if (end < buffer->size)
        memmove(buffer->data + start, buffer->data + end, buffer->size - end);
    buffer->size -= end - start;
}
