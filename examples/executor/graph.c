#include "graph.h"

#include <stdlib.h>

/* relu(x W1) + relu(x W2) on two GPUs, and then relu(that W3) on a parameter server. */
const struct node graph[NODE_COUNT] = {
    {INPUT, {-1, -1}, {NULL, NULL}},
    {INPUT, {-1, -1}, {NULL, NULL}},
    {INPUT, {-1, -1}, {NULL, NULL}},
    {MATMUL, {0, 1}, {"/job:worker/gpu:0", NULL}},
    {RELU, {3, -1}, {"/job:worker", "GPU:0"}},
    {MATMUL, {0, 2}, {"/job:worker/gpu:0", "/gpu:1"}},
    {RELU, {5, -1}, {"/job:worker", "/device:GPU:1"}},
    {ADD, {4, 6}, {"/job:worker", NULL}},
    {MATMUL, {7, 1}, {"/job:ps", "/task:1"}},
    {RELU, {8, -1}, {"/job:ps/task:1", NULL}},
};

struct matrix matrix_new(int64_t rows, int64_t columns)
{
    struct matrix matrix = {{rows, columns}, calloc((size_t)(rows * columns), sizeof(float))};
    if (!matrix.data)
        exit(EXIT_FAILURE);
    return matrix;
}

/* Small whole numbers, so that any order of additions gives the same floats. */
struct matrix graph_feed(int node, int step)
{
    int64_t width = step % 3 ? 16 : 24, batch = step % 5 ? 1 + step % 4 : 1 + step % 61;
    struct matrix matrix = matrix_new(node == 0 ? batch : width, width);
    for (int64_t i = 0; i < matrix.dims[0] * width; i++)
        matrix.data[i] = (float)((i * (node + 3) + step) % 7 - 3);
    return matrix;
}

static float element_of(enum op op, struct matrix a, struct matrix b, int64_t row, int64_t column)
{
    int64_t at = row * a.dims[1] + column;
    if (op != MATMUL)
        return op == ADD ? a.data[at] + b.data[at] : a.data[at] > 0 ? a.data[at] : 0;
    float sum = 0;
    for (int64_t k = 0; k < a.dims[1]; k++)
        sum += a.data[row * a.dims[1] + k] * b.data[k * b.dims[1] + column];
    return sum;
}

static struct matrix evaluate(int number, int step)
{
    const struct node *node = &graph[number];
    if (node->op == INPUT)
        return graph_feed(number, step);
    struct matrix a = evaluate(node->inputs[0], step);
    struct matrix b = node->op == RELU ? matrix_new(1, a.dims[1]) : evaluate(node->inputs[1], step);
    struct matrix out = matrix_new(a.dims[0], b.dims[1]);
    for (int64_t i = 0; i < out.dims[0] * out.dims[1]; i++)
        out.data[i] = element_of(node->op, a, b, i / out.dims[1], i % out.dims[1]);
    free(a.data);
    free(b.data);
    return out;
}

struct matrix graph_run_serially(int step)
{
    return evaluate(NODE_COUNT - 1, step);
}
