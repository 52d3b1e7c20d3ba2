/* The layout of the table: open addressing, in buckets of one cache line. docs/architecture.md has
 * the states of a slot and the argument; the approach follows Cliff Click's non-blocking hash table.
 *
 *   key:   EMPTY -> a key, or SEALED                    written once
 *   word:  UNWRITTEN -> live <-> REMOVED -> | FROZEN    by compare-and-swap; FROZEN is final
 *
 * To grow, shrink or drop tombstones, writers give the array a successor, seal or freeze every slot, and copy
 * the live words. A key is written in the successor only after its place in the old array has been sealed, or
 * frozen and copied. Readers never help: they follow a seal or a frozen word to the successor.
 *
 * Every access to a slot, to `current` and to `next` is sequentially consistent, which costs a load nothing
 * extra on either CPU. Each swap thus pairs with every later load of the same place: it publishes the object
 * behind a word, and a thread that sees SEALED or FROZEN also sees `next`. */
#ifndef CANON_LIB_SLOTS_H
#define CANON_LIB_SLOTS_H

#include "base/heap.h"
#include "reclaim/limbo.h"

/* Callers use any key above KEY_SEALED. */
enum {
    KEY_EMPTY = 0,
    KEY_SEALED = 1
};

/* Callers store any even word but 0 and WORD_REMOVED, and say TABLE_ABSENT for none. */
enum {
    WORD_UNWRITTEN = 0,
    WORD_FROZEN = 1,
    WORD_REMOVED = 4,
    TABLE_ABSENT = 0
};

enum {
    BUCKET_SLOTS = 4,
    TABLE_STRIPES = 16,
    /* In slots. An idle thread holds little, and beyond this size cache misses hide the fence. */
    LARGEST_BOOKMARKED = 8192
};

struct slot {
    _Atomic uint64_t key;
    _Atomic uint64_t word;
};

struct array {
    struct object object;
    _Atomic(struct array *) next;
    size_t capacity;     /* a power of two */
    size_t bucket_mask;  /* capacity / BUCKET_SLOTS - 1 */
    _Atomic bool closed; /* to new entries, so that they can be counted for the successor */
    uint64_t generation;

    _Alignas(CACHE_LINE) _Atomic int64_t room; /* how many more empty slots inserts may take */
    _Atomic size_t chunks_handed_out;
    _Atomic size_t chunks_known_done; /* all chunks before this one */

    _Alignas(CACHE_LINE) struct slot slots[]; /* and then a flag for each chunk: it has been moved */
};

/* A share of the bookkeeping, so that writers seldom meet. */
struct stripe {
    _Alignas(CACHE_LINE) _Atomic uint64_t added; /* raised before an insert is tried */
    _Atomic uint64_t dropped;                    /* raised after a removal, or a try that failed */
    _Atomic uint64_t credit;                     /* room drawn ahead: generation << 8 | slots */
};

struct table {
    _Atomic(struct array *) current;
    uint64_t seed;
    size_t bookmark;      /* the place, in each thread's record, for this table's array */
    bool keys_are_hashes; /* seeded ones, which need no more mixing */
    const struct heap *heap;
    struct limbo old_arrays;
    struct stripe stripes[TABLE_STRIPES];
};

/* Distinct keys have distinct hashes. The rotation brings the best-mixed bits down, for the home. */

static ALWAYS_INLINE uint64_t hash_of_hash(uint64_t key)
{
    return key >> 32 | key << 32;
}

static ALWAYS_INLINE uint64_t hash_of_address(const struct table *table, uint64_t key)
{
    uint64_t mixed = (key ^ table->seed) * UINT64_C(0x9e3779b97f4a7c15);
    return hash_of_hash((mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93));
}

static ALWAYS_INLINE uint64_t table_hash(const struct table *table, uint64_t key)
{
    return table->keys_are_hashes ? hash_of_hash(key) : hash_of_address(table, key);
}

/* The slot where probing starts: the first of a bucket, which is one cache line. */
static ALWAYS_INLINE size_t array_home(const struct array *array, uint64_t hash)
{
    return TESTING(constant_hash) ? 0 : ((size_t)hash & array->bucket_mask) * BUCKET_SLOTS;
}

/* A slot's word as callers see it. */
static ALWAYS_INLINE uint64_t word_content(uint64_t word)
{
    word &= ~(uint64_t)WORD_FROZEN;
    return word == WORD_REMOVED ? TABLE_ABSENT : word;
}

/* Walks on from slot `*at` to the first that has `key`, is empty or is sealed, and returns what it found
 * there. There always is one, because `room` runs out before the slots do. */
static inline uint64_t array_probe(const struct array *array, uint64_t key, size_t *at)
{
    for (;; *at = (*at + 1) & (array->capacity - 1)) {
        uint64_t found = atomic_load(&array->slots[*at].key);
        if (found == key || found <= KEY_SEALED)
            return found;
    }
}

/* Exact when nobody is writing; otherwise never too low. */
static inline size_t table_count(const struct table *table)
{
    /* Drops first: each was preceded by its addition, which the second loop then cannot miss. */
    uint64_t count = 0;
    for (size_t i = 0; i < TABLE_STRIPES; i++)
        count -= atomic_load(&table->stripes[i].dropped);
    for (size_t i = 0; i < TABLE_STRIPES; i++)
        count += atomic_load(&table->stripes[i].added);
    return (size_t)count;
}

#endif
