/* The timed loop of the kernel workloads, in the manner of loops.h: describe a request, get or build its
 * kernel, read the kernel, and let go. For C and C++. */
#ifndef CANON_BENCH_KERNEL_LOOPS_H
#define CANON_BENCH_KERNEL_LOOPS_H

#include <assert.h>
#include <string.h>

#include "subject.h"

/* A matrix product. It has no padding, as a struct that is hashed by its bytes should not. */
struct request {
    uint32_t op;
    canon_dtype dtype;
    int64_t left[2], right[2];
    uint64_t transposed;
};

static_assert(sizeof(struct request) == 48, "the size that the documentation gives");

/* Each is allocated when it is built, and freed when it is evicted. */
struct kernel {
    uint64_t number; /* of its request */
    void *code;
};

enum {
    HELD_KERNELS = 256 /* by each thread, in kernel-held */
};

/* Each number has a request of its own. */
static INLINE void describe_request(struct request *request, uint32_t number)
{
    memset(request, 0, sizeof *request);
    request->op = 7;
    request->dtype = CANON_DTYPE_FLOAT;
    request->left[0] = number >> 7;
    request->left[1] = request->right[0] = number & 126;
    request->right[1] = 256;
    request->transposed = number & 1;
}

/* Returns the number that it read in the request's kernel. A build counts itself in the lane. */
typedef uint64_t kernel_fetch(struct lane *lane, uint32_t number);

static INLINE void loop_kernels(const struct task *task, struct lane *lane, size_t count, kernel_fetch *fetch)
{
    uint64_t wrong = 0;
    size_t position = lane->position;
    for (; count; count--) {
        uint32_t number = task->ranks[next_place(task, &position)];
        wrong += fetch(lane, number) != number;
    }
    lane->position = position;
    lane->wrong += wrong;
}

#endif
