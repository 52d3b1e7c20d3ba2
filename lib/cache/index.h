/* A shard's index, from a hash to its entries: one writer, and readers that take no lock.
 *
 * A bucket is a cache line, with seven slots, a tag for each, and a count of the keys that found it full and
 * went on to the next, as in F14 (Bronson and Shi, 2019). So a removal leaves no tombstone, and moves no
 * entry. Buckets lie in the order of the hashes that they are home to.
 *
 * To grow, the writer fills a successor a few buckets at a time, and keeps both up to date until it switches.
 */
#ifndef CANON_LIB_INDEX_H
#define CANON_LIB_INDEX_H

#include "cache/entry.h"
#include "reclaim/bookmark.h"

enum {
    INDEX_SLOTS = 7,
    SLOT_SHOWN = 1,     /* a bit beside the entry's address: hits may take it */
    OVERFLOW_SHIFT = 56 /* the count is the last byte of the tags, and stays once it has reached 255 */
};

struct index_bucket {
    _Atomic(uintptr_t) slots[INDEX_SLOTS];
    _Atomic(uint64_t) tags; /* relaxed: a reader trusts only the slot. A free slot's is 0. */
};

struct index_array {
    size_t mask;
    unsigned shift; /* from a hash to its home */
    bool is_large;  /* too large for a reader to leave its bookmark on */
    struct index_array *next_outgrown;
    _Alignas(CACHE_LINE) struct index_bucket buckets[];
};

/* What readers see, apart from the lines that misses write. */
struct index_view {
    _Atomic(struct index_array *) array;
    size_t bookmark;
};

struct index {
    struct index_array *array;
    size_t count, grows_at;
    struct index_array *successor; /* or NULL; it has the entries of the first `copied` buckets */
    struct index_array *outgrown;
    size_t copied;
    uint64_t changes_since_outgrown;
    struct index_view *view;
};

static ALWAYS_INLINE uint64_t index_hash(uint64_t hash)
{
    return TESTING(constant_hash) ? 1 : hash;
}

/* Never 0: the first bit of a key's hash is always set. */
static ALWAYS_INLINE uint8_t index_tag(uint64_t hash)
{
    return (uint8_t)index_hash(hash);
}

/* A bit for each slot that has this tag. */
static ALWAYS_INLINE unsigned slots_with_tag(uint64_t tags, uint8_t tag)
{
    return bytes_that_are(tags, tag) % (1U << INDEX_SLOTS);
}

/* Goes through the slots that may have a hash. The writer may remove entries meanwhile. */
struct index_search {
    struct index_array *array;
    struct index_bucket *bucket;
    uint8_t tag;
    unsigned matches; /* in this bucket, still to be given */
    size_t buckets_read;
};

static ALWAYS_INLINE uint64_t bucket_tags(const struct index_bucket *bucket)
{
    return atomic_load_explicit(&bucket->tags, memory_order_relaxed);
}

static ALWAYS_INLINE struct index_bucket *index_home(struct index_array *array, uint64_t hash)
{
    return &array->buckets[index_hash(hash) >> array->shift];
}

static ALWAYS_INLINE struct index_bucket *bucket_after(struct index_array *array, struct index_bucket *bucket)
{
    return bucket == &array->buckets[array->mask] ? array->buckets : bucket + 1;
}

static ALWAYS_INLINE struct index_search index_search_begin(struct index_array *array, uint64_t hash)
{
    struct index_bucket *home = index_home(array, hash);
    return (struct index_search){array, home, index_tag(hash),
                                 slots_with_tag(bucket_tags(home), index_tag(hash)), 0};
}

/* False at the end. The slot may be empty, or have another hash. */
static ALWAYS_INLINE bool index_search_next(struct index_search *search, _Atomic(uintptr_t) **out_slot)
{
    while (UNLIKELY(!search->matches)) {
        if (!(bucket_tags(search->bucket) >> OVERFLOW_SHIFT) || search->buckets_read++ == search->array->mask)
            return false;
        search->bucket = bucket_after(search->array, search->bucket);
        search->matches = slots_with_tag(bucket_tags(search->bucket), search->tag);
    }
    *out_slot = &search->bucket->slots[lowest_bit(search->matches)];
    search->matches &= search->matches - 1;
    return true;
}

/* The rest is for the writer, unless it says otherwise. */

/* NULL for an empty slot. */
static inline struct entry *slot_entry(const _Atomic(uintptr_t) *slot)
{
    return (struct entry *)(atomic_load_explicit(slot, memory_order_relaxed) & ~(uintptr_t)SLOT_SHOWN);
}

/* The next entry with this key, or NULL. */
static ALWAYS_INLINE struct entry *index_search_key(struct index_search *search, uint64_t hash,
                                                    const struct key_parts *key)
{
    for (_Atomic(uintptr_t) *slot = NULL; index_search_next(search, &slot);) {
        struct entry *entry = slot_entry(slot);
        if (entry && index_hash(entry->hash) == index_hash(hash) && entry_has_key(entry, key))
            return entry;
    }
    return NULL;
}

/* `index` is zeroed memory, which may be destroyed whether or not this succeeds. Both are outside the lock.
 */
bool index_init(struct index *index, struct index_view *view, size_t bookmark, const struct heap *heap);
void index_destroy(struct index *index, const struct heap *heap);

static inline size_t index_capacity(const struct index *index)
{
    return (index->array->mask + 1) * INDEX_SLOTS;
}

/* A new entry is hidden, and there is room for it. */
void index_insert(struct index *index, struct entry *entry);
void index_show(struct index *index, const struct entry *entry, bool is_shown);
void index_remove(struct index *index, const struct entry *entry);

/* The slot of an entry, or NULL if it is not here. */
_Atomic(uintptr_t) *index_slot_of(const struct index *index, const struct entry *entry);

/* Growing and shrinking. Arrays are made and freed outside the lock. */

size_t index_buckets_for(size_t entries);
struct index_array *index_array_create(const struct heap *heap, size_t buckets); /* or NULL */
void index_arrays_free(const struct heap *heap, struct index_array *list);

/* Begins the move to `array`. False if a move is under way, or it is not the right size after all. */
bool index_move_to(struct index *index, struct index_array *array);
void index_finish_move(struct index *index);

/* Gives the list of the outgrown arrays that no thread has bookmarked. */
struct index_array *index_take_unread(struct index *index);

/* An iteration in the order of hashes and addresses, which no growth changes. It starts zeroed. */
struct index_cursor {
    uint64_t hash;
    uintptr_t address;
    bool is_done;
};

/* The next entry, or NULL if the step only moved on to the next bucket. */
struct entry *index_step(const struct index *index, struct index_cursor *cursor);

#endif
