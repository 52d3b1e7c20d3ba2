/* The lock-free table, from a 64-bit key to a 64-bit word. slots.h has its layout and states. */
#ifndef CANON_LIB_TABLE_H
#define CANON_LIB_TABLE_H

#include "reclaim/bookmark.h"
#include "table/slots.h"

/* `table` is zeroed memory. */
canon_status table_init(struct table *table, const struct heap *heap);
void table_destroy(struct table *table);

/* Outside a section: after each write, and on request. */
static inline void table_reclaim_if_due(struct table *table, struct thread *thread)
{
    limbo_reclaim_if_due(&table->old_arrays, thread);
}

void table_shrink(struct table *table, struct thread *thread);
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

uint64_t table_get_by_probing(const struct table *table, uint64_t key);

static ALWAYS_INLINE uint64_t word_if_key(const struct slot *slot, uint64_t key, uint64_t otherwise)
{
    return load_if_equal(&slot->key, key, &slot->word, otherwise);
}

/* The word of `key` in one bucket. */
static ALWAYS_INLINE uint64_t bucket_peek(const struct slot *bucket, uint64_t key, uint64_t otherwise)
{
    PAUSE(table_reading);
    uint64_t word = word_if_key(&bucket[0], key, otherwise);
    word = word_if_key(&bucket[1], key, word);
    word = word_if_key(&bucket[2], key, word);
    return word_if_key(&bucket[3], key, word);
}

/* For a key that its home bucket did not settle: on from the last slot of that, one by one. */
static ALWAYS_INLINE uint64_t array_peek_further(const struct array *array, uint64_t key, uint64_t hash)
{
    /* A slot that is still free means that no key had overflowed, and no successor that nothing was frozen.
     */
    size_t at = array_home(array, hash) + BUCKET_SLOTS - 1;
    uint64_t word =
        array_probe(array, key, &at) == key ? atomic_load(&array->slots[at].word) : WORD_UNWRITTEN;
    return UNLIKELY(atomic_load(&array->next)) ? WORD_FROZEN : word;
}

/* A look that makes no call. `hash` is table_hash(). Returns the key's word as it is stored, or one that is
 * frozen if the array is being moved and does not settle the matter. */
static ALWAYS_INLINE uint64_t array_peek(const struct array *array, uint64_t key, uint64_t hash)
{
    uint64_t word = bucket_peek(array->slots + array_home(array, hash), key, WORD_FROZEN);
    return LIKELY(!(word & WORD_FROZEN)) ? word : array_peek_further(array, key, hash);
}

/* The same for a large array, where a mispredicted branch waits for memory. A few more instructions let an
 * absent key take the path of a present one. */
static ALWAYS_INLINE uint64_t array_peek_evenly(const struct array *array, uint64_t key, uint64_t hash)
{
    const struct slot *bucket = array->slots + array_home(array, hash);
    bool is_full = atomic_load(&bucket[BUCKET_SLOTS - 1].key) != KEY_EMPTY;
    uint64_t word = bucket_peek(bucket, key, is_full ? WORD_FROZEN : WORD_UNWRITTEN);
    return LIKELY(!(word & WORD_FROZEN) && !atomic_load(&array->next)) ? word
                                                                       : array_peek_further(array, key, hash);
}

static ALWAYS_INLINE uint64_t table_peek(const struct table *table, uint64_t key, uint64_t hash)
{
    return array_peek(atomic_load(&table->current), key, hash);
}

/* The same outside a section, in a table of addresses, for a caller that will not follow the word. */
static ALWAYS_INLINE uint64_t table_peek_bookmarked(const struct table *table, struct thread *thread,
                                                    uint64_t key)
{
    struct array *array = atomic_load(&table->current);
    PAUSE(table_checking_bookmark);
    size_t place = table->bookmark;
    if (bookmark_is(thread, place, &array->object))
        return array_peek(array, key, hash_of_address(table, key));
    bookmark_set(thread, place, NULL); /* here, since a store after the fence slows reads of a large array */
    section_begin(thread);
    array = atomic_load(&table->current);
    if (UNLIKELY(array->capacity <= LARGEST_BOOKMARKED))
        bookmark_set(thread, place, &array->object);
    uint64_t word = array_peek_evenly(array, key, hash_of_address(table, key));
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
