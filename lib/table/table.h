/* The one lock-free table: from a 64-bit key to a 64-bit word, by open addressing. docs/architecture.md has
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
#ifndef CANON_LIB_TABLE_H
#define CANON_LIB_TABLE_H

#include "base/heap.h"
#include "base/limbo.h"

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
    unsigned bookmark;    /* the place, in each thread's record, for this table's array */
    bool keys_are_hashes; /* seeded ones, which need no more mixing */
    const struct heap *heap;
    struct limbo old_arrays;
    struct stripe stripes[TABLE_STRIPES];
};

/* `table` is zeroed memory. */
canon_status table_init(struct table *table, const struct heap *heap);
void table_destroy(struct table *table);

/* Exact when nobody is writing; otherwise never too low. */
size_t table_count(const struct table *table);

/* Outside a section: after each write, and on request. */
static inline void table_tend(struct table *table, struct thread *thread)
{
    limbo_tend(&table->old_arrays, thread);
}

void table_trim(struct table *table, struct thread *thread);

/* The calls below are made inside a section. */

/* Sets the word of `key` to `desired` if it is `*expected`. Otherwise returns CANON_CONFLICT and stores the
 * present word there. Only an insert can fail with CANON_NO_MEMORY. */
canon_status table_swap(struct table *table, struct thread *thread, uint64_t key, uint64_t *expected,
                        uint64_t desired);

/* An iteration walks the keys by position, which no migration changes, so it can leave its section between
 * steps. It starts zeroed.
 *
 * A key's position is its hash with the bits reversed, so any range of positions is spread over the whole
 * array. In the order of the slots, removing keys as they are visited would leave the rest crowded at one end
 * of each smaller successor, and take quadratic time. */
struct table_cursor {
    uint64_t position;
    bool done;
};

/* Takes one short step. Returns the word of the key that it reached, or TABLE_ABSENT if there was none. */
uint64_t table_step(const struct table *table, struct table_cursor *cursor, uint64_t *out_key);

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

uint64_t table_get_by_probing(const struct table *table, uint64_t key);

static ALWAYS_INLINE uint64_t word_if_key(const struct slot *slot, uint64_t key, uint64_t otherwise)
{
    return load_if_equal(&slot->key, key, &slot->word, otherwise);
}

/* A look at the home bucket alone, where most keys are. `hash` is table_hash(). Returns the key's word as it
 * is stored, or one that is frozen if the bucket does not settle the matter. */
static ALWAYS_INLINE uint64_t array_peek(const struct array *array, uint64_t key, uint64_t hash)
{
    const struct slot *bucket = array->slots + array_home(array, hash);
    PAUSE(table_reading);
    uint64_t word = word_if_key(&bucket[0], key, WORD_FROZEN);
    word = word_if_key(&bucket[1], key, word);
    word = word_if_key(&bucket[2], key, word);
    word = word_if_key(&bucket[3], key, word);
    if (LIKELY(!(word & WORD_FROZEN)))
        return word;
    /* A slot that is still free means that no key had overflowed, and no successor that nothing was frozen.
     */
    return atomic_load(&bucket[3].key) == KEY_EMPTY && !atomic_load(&array->next) ? WORD_UNWRITTEN
                                                                                  : WORD_FROZEN;
}

static ALWAYS_INLINE uint64_t table_peek(const struct table *table, uint64_t key, uint64_t hash)
{
    return array_peek(atomic_load(&table->current), key, hash);
}

/* The same outside a section, in a table of addresses, for a caller that will not follow the word. */
static ALWAYS_INLINE uint64_t table_glance(const struct table *table, struct thread *thread, uint64_t key)
{
    struct array *array = atomic_load(&table->current);
    PAUSE(table_glancing);
    /* After `current`: an erase precedes any reuse of the address, so this load sees it. */
    if (bookmark_is(thread, table->bookmark, &array->object))
        return array_peek(array, key, hash_of_address(table, key));
    section_begin(thread);
    array = atomic_load(&table->current);
    bookmark_set(thread, table->bookmark, array->capacity <= LARGEST_BOOKMARKED ? &array->object : NULL);
    uint64_t word = array_peek(array, key, hash_of_address(table, key));
    section_end(thread);
    return word;
}

static ALWAYS_INLINE uint64_t table_get_hashed(const struct table *table, uint64_t key, uint64_t hash)
{
    uint64_t word = table_peek(table, key, hash);
    return LIKELY(!(word & WORD_FROZEN)) ? word_content(word) : table_get_by_probing(table, key);
}

/* The word of `key`, or TABLE_ABSENT. */
static ALWAYS_INLINE uint64_t table_get(const struct table *table, uint64_t key)
{
    return table_get_hashed(table, key, table_hash(table, key));
}

#endif
