/* A little executor. A pool of threads runs many steps of a graph at once, each node as soon as its inputs
 * are ready, and every step is checked against a serial run. kernels.c has all that it does with canon. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum {
    THREADS = 4,
    STEPS = 600,
    TASKS = STEPS * NODE_COUNT,
    KERNEL_BYTES = 256 * 1024
};

static struct kernels kernels;
static struct matrix values[STEPS][NODE_COUNT];

/* A task is one node in one step. */
static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    int missing_inputs[TASKS];
    int ready[TASKS], ready_count, taken_count;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* -1 once all have been taken. */
static int take_task(void)
{
    pthread_mutex_lock(&pool.mutex);
    while (pool.taken_count == pool.ready_count && pool.taken_count < TASKS)
        pthread_cond_wait(&pool.changed, &pool.mutex);
    int task = pool.taken_count < TASKS ? pool.ready[pool.taken_count++] : -1;
    pthread_mutex_unlock(&pool.mutex);
    return task;
}

static void finish_task(int step, int done)
{
    pthread_mutex_lock(&pool.mutex);
    for (int node = done + 1; node < NODE_COUNT; node++)
        for (int i = 0; i < 2; i++)
            if (graph[node].inputs[i] == done && --pool.missing_inputs[step * NODE_COUNT + node] == 0)
                pool.ready[pool.ready_count++] = step * NODE_COUNT + node;
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.mutex);
}

static void *work(void *unused)
{
    for (int task = 0; (task = take_task()) >= 0;) {
        int step = task / NODE_COUNT, number = task % NODE_COUNT;
        const struct node *node = &graph[number];
        if (node->op == INPUT) {
            values[step][number] = graph_feed(number, step);
        } else {
            struct matrix inputs[] = {values[step][node->inputs[0]],
                                      values[step][node->inputs[node->op != RELU]]};
            values[step][number] = kernels_run(&kernels, node, inputs);
        }
        finish_task(step, number);
    }
    return unused;
}

static bool step_is_right(int step)
{
    struct matrix expected = graph_run_serially(step), found = values[step][NODE_COUNT - 1];
    bool right = memcmp(expected.dims, found.dims, sizeof found.dims) == 0;
    for (int64_t i = 0; right && i < found.dims[0] * found.dims[1]; i++)
        right = expected.data[i] == found.data[i];
    free(expected.data);
    for (int node = 0; node < NODE_COUNT; node++)
        free(values[step][node].data);
    return right;
}

int main(void)
{
    kernels = kernels_open(KERNEL_BYTES);
    for (int task = 0; task < TASKS; task++) {
        const int *inputs = graph[task % NODE_COUNT].inputs;
        pool.missing_inputs[task] = (inputs[0] >= 0) + (inputs[1] >= 0);
        if (pool.missing_inputs[task] == 0)
            pool.ready[pool.ready_count++] = task;
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return EXIT_FAILURE;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    int right = 0;
    for (int step = 0; step < STEPS; step++)
        right += step_is_right(step);
    printf("%d of %d steps on %d threads equal the serial run\n", right, STEPS, THREADS);
    kernels_report(&kernels);
    kernels_close(&kernels);
    return right == STEPS ? EXIT_SUCCESS : EXIT_FAILURE;
}
