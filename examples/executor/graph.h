/* A dataflow graph of matrix operations, and one run of it. */
#ifndef EXECUTOR_GRAPH_H
#define EXECUTOR_GRAPH_H

#include <stdint.h>

enum op {
    INPUT,
    MATMUL,
    ADD,
    RELU
};

struct matrix {
    int64_t dims[2];
    float *data;
};

struct node {
    enum op op;
    int inputs[2];         /* earlier nodes, or -1 */
    const char *scopes[2]; /* device scopes, the outer one first; NULL for none */
};

enum {
    NODE_COUNT = 10
};

extern const struct node graph[NODE_COUNT];

/* Zeroed. Ends the program when out of memory, as the rest of this example does on any failure. */
struct matrix matrix_new(int64_t rows, int64_t columns);

/* What an INPUT node holds in a step. The shapes change from step to step. */
struct matrix graph_feed(int node, int step);

/* The last node's value, by plain loops on one thread. */
struct matrix graph_run_serially(int step);

#endif
