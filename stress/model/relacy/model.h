/* Between the library, which is compiled as the C that it is, and Relacy, which is C++. */
#ifndef CANON_MODEL_H
#define CANON_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MODEL_THREADS = 3
};

enum order {
    ORDER_RELAXED,
    ORDER_ACQUIRE,
    ORDER_RELEASE,
    ORDER_ACQ_REL,
    ORDER_SEQ_CST
};

enum operation {
    OPERATION_LOAD,
    OPERATION_STORE,
    OPERATION_FENCE,
    OPERATION_EXCHANGE,
    OPERATION_ADD,
    OPERATION_SUB,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SWAP,
    OPERATION_FAILED_SWAP
};

/* One ordering in the source. The linker collects them all, so none can be left out. */
struct site {
    const char *file, *function;
    unsigned line;
    enum operation operation;
    enum order order;
    bool is_weakened, is_reached;
};

void model_access(const void *place, size_t size, bool writes); /* a plain one */

uint64_t model_load(struct site *site, const void *place, size_t size);
uint64_t model_modify(struct site *site, void *place, size_t size, uint64_t operand);
void model_fence(struct site *site);
void model_fence_all_threads(void); /* puts a full fence into each thread, wherever it stands */

/* A NULL `failure` takes its ordering from `site`. Returns what it found. */
uint64_t model_swap(struct site *site, struct site *failure, void *place, size_t size, uint64_t expected,
                    uint64_t value);

/* A block is written when it is made and when it is freed, and its address may be used again. */
void *model_allocate(size_t size);
void model_free(void *block, size_t size);

/* Sleeping and waking order no memory. */
void model_sleep(const void *word, uint32_t expected);
void model_wake(const void *word, uint32_t most_threads);

void model_yield(void);
void model_pause(void); /* a likely place for a thread to stall */
unsigned model_thread(void);
unsigned model_random(unsigned limit);

/* Changes and returns a count that all threads see at once, and that orders nothing. It starts at 0. */
int model_tally(int change);

void model_fail(const char *what);
#define CHECK(condition) ((condition) ? (void)0 : model_fail(#condition))

/* `prepare` runs once. Each execution starts from the memory that it left, and ends with `finish`. */
struct scenario {
    const char *name;
    void (*prepare)(void);
    void (*threads[MODEL_THREADS])(void);
    void (*finish)(void);
};

#define SCENARIO(name, ...)                      \
    static const struct scenario name##_scenario \
        __attribute__((section("scenarios"), used, aligned(8))) = {#name, __VA_ARGS__}

void process_begin(void);
void use_fence_for_all(void); /* at the start of a `prepare`; without it the system has none */
void thread_end(void);

/* Once in a process. Whether so many random executions all pass. It can print the one that does not. */
bool model_explore(const struct scenario *scenario, unsigned executions, bool prints_failure);

#ifdef __cplusplus
}
#endif
#endif
