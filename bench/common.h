/* What the parts of canon-bench share. */
#ifndef CANON_BENCH_COMMON_H
#define CANON_BENCH_COMMON_H

#include "subject.h"

enum {
    EXIT_USAGE = 2
};

extern const struct subject canon_subject, mutex_subject, text_mutex_subject, uncached_subject,
    canon_text_subject;

/* For the kernel workloads. */
extern const struct subject canon_bytes_kernels, canon_key_kernels, canon_named_kernels, canon_attrs_kernels,
    canon_interned_kernels, canon_extended_kernels, canon_args_kernels, canon_reserving_kernels,
    canon_cpp_kernels, canon_fields_kernels, mutex_kernels, sharded_kernels;

/* Each prints one line and ends the process, with status 1. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void require(canon_status status);

/* Zeroed. Dies when out of memory. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

#endif
