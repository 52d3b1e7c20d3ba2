/* What an implementation is to the benchmark, and the inputs that all of them share. For C and C++. */
#ifndef CANON_BENCH_SUBJECT_H
#define CANON_BENCH_SUBJECT_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <canon/canon.h>

#define INLINE inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum operation {
    OP_GET,
    OP_MIX,
    OP_CHURN,
    OP_GROW,
    OP_INTERN,
    OP_DEVICE,
    OP_MERGE,
    OP_INSTANTIATE,
    OP_REPLAY,
    OP_REPLAY_PREPARED,
    OP_EVICT,
    OP_KERNEL,
    OP_KERNEL_EVICT,
    OP_KERNEL_HELD
};

#define MAP_OPERATIONS (1U << OP_GET | 1U << OP_MIX | 1U << OP_CHURN | 1U << OP_GROW)
#define UNHELD_KERNEL_OPERATIONS (1U << OP_KERNEL | 1U << OP_KERNEL_EVICT)
#define KERNEL_OPERATIONS (UNHELD_KERNEL_OPERATIONS | 1U << OP_KERNEL_HELD)

/* A copy of an interned string's bytes. */
struct probe {
    canon_bytes text;
    canon_string *handle;
};

/* A node of a model, or a made-up request, with the right answers. */
struct node {
    canon_bytes op;
    const canon_attr *attrs;
    size_t attr_count;
    canon_bytes bytes;
    canon_bytes device;
    const canon_device *spec, *scope, *placed;
    canon_string *prepared;
    uintptr_t number; /* of its key among the distinct ones, from 1 */
};

/* Made once, before the implementations' processes are forked, and then only read. */
struct task {
    enum operation operation;
    canon_context *context;

    canon_string **keys;
    size_t key_count;
    size_t resident; /* how many keys a map starts with, or a cache may keep; 0 for no bound */
    bool by_bytes;   /* canon is told that bound in bytes, and not in entries */
    unsigned lookup_percent;

    /* What the operations go through, round and round: one of these, of `length`. */
    canon_string **sequence;
    struct probe *probes;
    struct node *nodes;
    uint32_t *ranks;
    size_t length;

    size_t distinct_keys;
};

/* One thread's progress, which lasts from round to round. */
struct lane {
    unsigned index, count;
    uint64_t random;
    size_t position;
    int64_t inserted; /* less those removed */
    uint64_t builds;
    uint64_t wrong; /* answers */
    void *local;    /* the subject's own */
} __attribute__((aligned(128)));

/* It has a process to itself, so it keeps its state in static variables. All but `open` and `run` may be
 * NULL. */
struct subject {
    unsigned operations; /* a bit for each that it has; contest.c lists those of a peer */
    void (*open)(const struct task *task);
    void (*run)(const struct task *task, struct lane *lane, size_t count);
    void (*close)(void);              /* before another `open`; only for OP_GROW */
    void (*enter)(struct lane *lane); /* on each thread, before its runs */
    void (*leave)(struct lane *lane); /* and after them */
    size_t (*distinct_keys)(void);    /* as it sees them, if that can differ from the task's */
};

static INLINE uint64_t random_next(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 32;
}

static INLINE size_t random_below(uint64_t *state, size_t limit)
{
    return random_next(state) * limit >> 32;
}

/* The hashes that canon uses, for everyone. */

static INLINE uint64_t hash_word(uint64_t word)
{
    word *= UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ (word >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return word >> 32 | word << 32;
}

static INLINE uint64_t hash_text(canon_bytes text)
{
    return XXH3_64bits(text.data, text.size);
}

static INLINE bool evicts(enum operation operation)
{
    return operation == OP_EVICT || operation == OP_KERNEL_EVICT;
}

static INLINE bool keeps_every_kernel(enum operation operation)
{
    return operation == OP_KERNEL || operation == OP_KERNEL_HELD;
}

/* The place of the next operation in the task's sequence. */
static INLINE size_t next_place(const struct task *task, size_t *position)
{
    size_t place = *position;
    *position = place + 1 == task->length ? 0 : place + 1;
    return place;
}

#endif
