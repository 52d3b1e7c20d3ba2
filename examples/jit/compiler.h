/* The part of a JIT that has nothing to do with caching: it writes C, runs `cc`, and loads the result. */
#ifndef JIT_COMPILER_H
#define JIT_COMPILER_H

#include <stdbool.h>
#include <stddef.h>

/* Computes out[r][c] = a[r][c] * columns + b[c] - r, for one shape. */
struct kernel {
    void (*run)(const float *a, const float *b, float *out);
    void *library;
    int file;
    size_t size;
    char image[]; /* the shared object */
};

/* Writes all that decides what kernel_compile() makes, as text. False if there is no compiler. */
bool compiler_describe(char *out, size_t size);

/* Each returns NULL if it fails. */
struct kernel *kernel_compile(long rows, long columns);
struct kernel *kernel_load(const void *image, size_t size);

void kernel_free(struct kernel *kernel);

#endif
