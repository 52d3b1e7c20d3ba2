/* libxsmm's own dispatch, which finds the code for a small matrix product by its shape. It keeps every kernel
 * for good, so it needs no reference. Each thread has a few of the latest in front of one shared registry. */
#include <stdio.h>
#include <stdlib.h>

#include <libxsmm.h>

#include "kernel_loops.h"

static libxsmm_smmfunction *expected; /* by number */

struct shape {
    libxsmm_blasint m, n, k;
};

/* Each number has a shape of its own, which is small enough for libxsmm to compile. */
static INLINE struct shape shape_of(uint32_t number)
{
    libxsmm_blasint bits = (libxsmm_blasint)number;
    return (struct shape){1 + (bits & 31), 1 + (bits >> 5 & 31), 1 + (bits >> 10)};
}

static INLINE libxsmm_smmfunction dispatch(struct shape shape)
{
    return libxsmm_smmdispatch(shape.m, shape.n, shape.k, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

static INLINE uint64_t fetch(struct lane *lane, uint32_t number)
{
    (void)lane;
    return dispatch(shape_of(number)) == expected[number] ? number : 0;
}

static bool has_shape(libxsmm_smmfunction code, struct shape shape)
{
    libxsmm_mmkernel_info info;
    return code && libxsmm_get_mmkernel_info((libxsmm_xmmfunction){.smm = code}, &info) == EXIT_SUCCESS &&
           info.m == (unsigned)shape.m && info.n == (unsigned)shape.n && info.k == (unsigned)shape.k;
}

static void compile_all(const struct task *task)
{
    libxsmm_init();
    expected = calloc(task->distinct_keys + 1, sizeof *expected);
    if (!expected)
        abort();
    for (uint32_t number = 1; number <= task->distinct_keys; number++) {
        expected[number] = dispatch(shape_of(number));
        if (!has_shape(expected[number], shape_of(number))) {
            fprintf(stderr, "canon-bench: libxsmm gave no kernel of shape %u\n", number);
            _Exit(EXIT_FAILURE);
        }
    }
}

static void run(const struct task *task, struct lane *lane, size_t count)
{
    loop_kernels(task, lane, count, fetch);
}

const struct subject peer_kernels = {.open = compile_all, .run = run};
