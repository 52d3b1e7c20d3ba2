/* The part of the executor that uses canon: placing a node, and finding the kernel for its shapes. */
#ifndef EXECUTOR_KERNELS_H
#define EXECUTOR_KERNELS_H

#include <canon/canon.h>

#include "graph.h"

struct kernels {
    canon_context *context;
    canon_cache *cache;
};

struct kernels kernels_open(uint64_t max_bytes);
void kernels_report(const struct kernels *kernels);
void kernels_close(struct kernels *kernels);

/* Any number of threads may call this at once. A node with one input is given it twice. */
struct matrix kernels_run(const struct kernels *kernels, const struct node *node,
                          const struct matrix inputs[2]);

#endif
