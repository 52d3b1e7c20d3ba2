/* A job is the work of one public call. All its memory comes from arenas, so a failure at any depth can jump
 * straight back to job_run() and leak nothing. Code that holds anything else must not fail meanwhile. */
#ifndef CANON_TF_JOB_H
#define CANON_TF_JOB_H

#include <setjmp.h>

#include <canon/tf.h>

/* Memory that is freed all at once. Zero it and set `context`. */
struct arena {
    canon_context *context;
    struct block *blocks;
    char *next;
    size_t left, total;
};

void *arena_try_alloc(struct arena *arena, size_t size); /* not zeroed; NULL when out of memory */
void arena_free(struct arena *arena);

struct job {
    struct arena *arena;
    canon_error error;
    canon_status status;
    jmp_buf failure;
};

typedef void job_body(struct job *job, void *argument);

/* `error` may be NULL. Jobs may nest. */
canon_status job_run(struct arena *arena, job_body *body, void *argument, canon_error *error);

_Noreturn void job_fail(struct job *job, canon_status status, size_t offset, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Fails with `job->error` as it stands, unless `status` is CANON_OK. */
void job_check(struct job *job, canon_status status);

/* For a public call's own arguments. */
canon_status invalid_argument(canon_error *error);

/* Zeroed, and never NULL. */
void *job_alloc(struct job *job, size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(job, type, count) ((type *)job_alloc(job, count, sizeof(type)))

/* Bytes that grow in the job's arena. Empty when zeroed. */
struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_reserve(struct job *job, struct buffer *buffer, size_t more);
void buffer_add(struct job *job, struct buffer *buffer, const void *data, size_t size);
void buffer_add_number(struct job *job, struct buffer *buffer, uint64_t number); /* as a varint */
void buffer_add_sized(struct job *job, struct buffer *buffer, canon_bytes bytes);

static inline canon_bytes buffer_bytes(const struct buffer *buffer)
{
    return (canon_bytes){buffer->data, buffer->size};
}

/* The three one after another, followed by a NUL. */
canon_bytes join(struct job *job, canon_bytes first, canon_bytes second, canon_bytes third);

/* For messages: the start of `name`, on one line. */
const char *printable(struct job *job, canon_bytes name);

#endif
