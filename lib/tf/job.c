#include "job.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 4096,
    LARGEST_BLOCK = 1 << 20,
    LONGEST_EXCERPT = 120
};

struct block {
    struct block *next;
    size_t size;
};

static char *add_block(struct arena *arena, size_t room)
{
    canon_allocator allocator = canon_context_allocator(arena->context);
    struct block *block = allocator.allocate(allocator.user, sizeof *block + room, alignof(max_align_t));
    if (!block)
        return NULL;
    *block = (struct block){arena->blocks, sizeof *block + room};
    arena->blocks = block;
    arena->total += room;
    return (char *)(block + 1);
}

void *arena_try_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
#ifdef CANON_SANITIZED
    return add_block(arena, size); /* so that an overrun shows */
#else
    size = size ? (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1) : ALIGNMENT;
    if (size > arena->left) {
        size_t room = arena->total < LARGEST_BLOCK ? (arena->total + SMALLEST_BLOCK) : LARGEST_BLOCK;
        if (size > room / 4)
            return add_block(arena, size);
        char *fresh = add_block(arena, room);
        if (!fresh)
            return NULL;
        arena->next = fresh;
        arena->left = room;
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
#endif
}

void arena_free(struct arena *arena)
{
    struct arena old = *arena; /* it may lie in one of its own blocks */
    *arena = (struct arena){.context = old.context};
    canon_allocator allocator = canon_context_allocator(old.context);
    for (struct block *block = old.blocks, *next = NULL; block; block = next) {
        next = block->next;
        allocator.free(allocator.user, block, block->size, alignof(max_align_t));
    }
}

/* Apart from job_run(), so that `job` is no local of the function that calls setjmp(). */
static __attribute__((noinline)) void run_guarded(struct job *job, job_body *body, void *argument)
{
    if (setjmp(job->failure) == 0)
        body(job, argument);
}

canon_status job_run(struct arena *arena, job_body *body, void *argument, canon_error *error)
{
    struct job job = {.arena = arena};
    run_guarded(&job, body, argument);
    if (job.status != CANON_OK && error)
        *error = job.error;
    return job.status;
}

void job_fail(struct job *job, canon_status status, size_t offset, const char *format, ...)
{
    canon_error error = {.offset = offset}; /* the arguments may point into the job's */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    job->error = error;
    job->status = status;
    longjmp(job->failure, 1);
}

void job_check(struct job *job, canon_status status)
{
    job->status = status;
    if (status != CANON_OK)
        longjmp(job->failure, 1);
}

canon_status invalid_argument(canon_error *error)
{
    if (error)
        *error = (canon_error){.message = "an argument is NULL or out of range"};
    return CANON_INVALID_ARGUMENT;
}

static void *alloc_uninitialized(struct job *job, size_t count, size_t size)
{
    size_t bytes = 0;
    void *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : arena_try_alloc(job->arena, bytes);
    if (!memory)
        job_fail(job, CANON_NO_MEMORY, 0, "%s", canon_status_text(CANON_NO_MEMORY));
    return memory;
}

void *job_alloc(struct job *job, size_t count, size_t size)
{
    return memset(alloc_uninitialized(job, count, size), 0, count * size);
}

void buffer_reserve(struct job *job, struct buffer *buffer, size_t more)
{
    if (buffer->data && more <= buffer->capacity - buffer->size)
        return;
    size_t capacity = buffer->size + (more > buffer->size + 32 ? more : buffer->size + 32);
    char *data = alloc_uninitialized(job, capacity, 1);
    if (buffer->data)
        memcpy(data, buffer->data, buffer->size);
    buffer->data = data;
    buffer->capacity = capacity;
}

void buffer_add(struct job *job, struct buffer *buffer, const void *data, size_t size)
{
    buffer_reserve(job, buffer, size);
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

void buffer_add_number(struct job *job, struct buffer *buffer, uint64_t number)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    buffer_add(job, buffer, bytes, size);
}

void buffer_add_sized(struct job *job, struct buffer *buffer, canon_bytes bytes)
{
    buffer_add_number(job, buffer, bytes.size);
    buffer_add(job, buffer, bytes.data, bytes.size);
}

canon_bytes join(struct job *job, canon_bytes first, canon_bytes second, canon_bytes third)
{
    struct buffer joined = {0};
    buffer_reserve(job, &joined, first.size + second.size + third.size + 1);
    buffer_add(job, &joined, first.data, first.size);
    buffer_add(job, &joined, second.data, second.size);
    buffer_add(job, &joined, third.data, third.size);
    joined.data[joined.size] = '\0';
    return buffer_bytes(&joined);
}

const char *printable(struct job *job, canon_bytes name)
{
    char *text = NEW(job, char, LONGEST_EXCERPT + 1);
    for (size_t i = 0; i < name.size && i < LONGEST_EXCERPT; i++)
        text[i] = (char)((uint8_t)name.data[i] < ' ' ? '?' : name.data[i]);
    return text;
}
