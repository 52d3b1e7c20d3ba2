#include "table/table.h"

#include "base/hash.h"
#include "table/migrate.h"

enum {
    CREDIT_BITS = 8,
    CREDIT_MASK = (1 << CREDIT_BITS) - 1,
    LARGEST_BATCH = 128
};

static void free_old_array(struct limbo *limbo, struct object *object)
{
    array_free(CONTAINER_OF(limbo, struct table, old_arrays)->heap,
               CONTAINER_OF(object, struct array, object));
}

static struct object *keep_bookmarked_arrays(struct limbo *limbo, struct object *list)
{
    size_t place = CONTAINER_OF(limbo, struct table, old_arrays)->bookmark;
    struct batch unread = {NULL, NULL};
    for (struct object *next = NULL; list; list = next) {
        next = object_next(list);
        if (bookmarks_name(place, list))
            list_push(&limbo->fresh.objects, list, list);
        else
            batch_add(&unread, list);
    }
    return unread.first;
}

canon_status table_init(struct table *table, const struct heap *heap)
{
    table->heap = heap;
    struct array *array = array_create(table, 0, 1);
    atomic_init(&table->current, array);
    /* Its own order for each table: filling one in the order of another would crowd its first slots. */
    table->seed = hash_bytes((canon_bytes){(const char *)&table, sizeof(void *)});
    table->bookmark = bookmark_choose_places(1);
    table->old_arrays.free = free_old_array;
    table->old_arrays.sift =
        table->keys_are_hashes ? NULL : keep_bookmarked_arrays; /* only a map's are bookmarked */
    return array ? CANON_OK : CANON_NO_MEMORY;
}

/* Other threads may have left bookmarks, but none of them is reading. */
static void free_arrays(const struct table *table, struct object *list)
{
    for (struct object *next = NULL; list; list = next) {
        next = object_next(list);
        array_free(table->heap, CONTAINER_OF(list, struct array, object));
    }
}

void table_destroy(struct table *table)
{
    struct array *array = atomic_load(&table->current);
    if (!array)
        return;
    array_free(table->heap, atomic_load(&array->next));
    free_arrays(table, &array->object);
    free_arrays(table, list_take(&table->old_arrays.waiting));
    free_arrays(table, list_take(&table->old_arrays.fresh.objects));
}

uint64_t table_get_by_probing(const struct table *table, uint64_t key)
{
    uint64_t hash = table_hash(table, key);
    uint64_t latest = WORD_UNWRITTEN; /* a frozen word stands until a later array has one */
    for (const struct array *array = atomic_load(&table->current);; array = atomic_load(&array->next)) {
        size_t at = array_home(array, hash);
        uint64_t found = array_probe(array, key, &at);
        PAUSE(table_probed);
        if (found == KEY_EMPTY)
            return word_content(latest);
        if (found == KEY_SEALED)
            continue;
        uint64_t word = atomic_load(&array->slots[at].word);
        if ((word & ~(uint64_t)WORD_FROZEN) != WORD_UNWRITTEN)
            latest = word;
        if (!(word & WORD_FROZEN))
            return word_content(latest);
    }
}

/* How much a stripe may do between looks at shared state: all stripes together, 1/32 of the array. */
static uint64_t batch_for(const struct array *array)
{
    size_t batch = array->capacity / (32 * (size_t)TABLE_STRIPES);
    return batch < 1 ? 1 : batch > LARGEST_BATCH ? LARGEST_BATCH : batch;
}

/* Takes the right to fill one empty slot. Relaxed: only the amounts matter, and room that is lost to a race
 * just brings the next migration closer. */
static bool take_room(struct array *array, struct stripe *stripe)
{
    uint64_t credit = atomic_load_explicit(&stripe->credit, memory_order_relaxed);
    if (credit >> CREDIT_BITS == array->generation && (credit & CREDIT_MASK) != 0 &&
        atomic_compare_exchange_strong_explicit(&stripe->credit, &credit, credit - 1, memory_order_relaxed,
                                                memory_order_relaxed))
        return true;
    uint64_t batch = batch_for(array);
    if (atomic_fetch_sub_explicit(&array->room, (int64_t)batch, memory_order_relaxed) < (int64_t)batch)
        return false;
    atomic_store_explicit(&stripe->credit, array->generation << CREDIT_BITS | (batch - 1),
                          memory_order_relaxed);
    return true;
}

enum swap_attempt {
    SWAPPED,
    MISMATCH,
    RETRY,
    NO_ROOM
};

static enum swap_attempt try_insert(struct array *array, struct stripe *stripe, struct slot *slot,
                                    uint64_t word, uint64_t desired)
{
    /* Counted before `closed` is read: pairs with migration_start(). */
    atomic_fetch_add(&stripe->added, 1);
    PAUSE(table_insert_counted);
    bool closed = atomic_load(&array->closed);
    PAUSE(table_inserting);
    if (!closed && atomic_compare_exchange_strong(&slot->word, &word, desired))
        return SWAPPED;
    atomic_fetch_add(&stripe->dropped, 1);
    return closed ? NO_ROOM : RETRY;
}

/* A shrink that finds no memory is simply left for later. */
static void count_removal(struct table *table, struct array *array, struct stripe *stripe)
{
    PAUSE(table_removed);
    uint64_t dropped = atomic_fetch_add(&stripe->dropped, 1);
    if ((dropped & (batch_for(array) - 1)) == 0 && array_is_oversized(array, table_count(table)) &&
        atomic_load(&table->current) == array)
        migration_start(table, array, 0);
}

static enum swap_attempt try_swap(struct table *table, struct array *array, struct stripe *stripe,
                                  uint64_t key, uint64_t *expected, uint64_t desired)
{
    size_t at = array_home(array, table_hash(table, key));
    uint64_t found = array_probe(array, key, &at);
    struct slot *slot = &array->slots[at];
    if (found == KEY_SEALED)
        return RETRY;
    uint64_t word = found == key ? atomic_load(&slot->word) : WORD_UNWRITTEN;
    if (word & WORD_FROZEN)
        return RETRY;
    if (word_content(word) != *expected) {
        *expected = word_content(word);
        return MISMATCH;
    }
    if (desired == *expected)
        return SWAPPED;

    if (found == KEY_EMPTY) {
        if (!take_room(array, stripe))
            return NO_ROOM;
        PAUSE(table_taking_slot);
        if (!atomic_compare_exchange_strong(&slot->key, &found, key))
            return RETRY;
    }
    if (*expected == TABLE_ABSENT)
        return try_insert(array, stripe, slot, word, desired);

    PAUSE(table_swapping);
    if (!atomic_compare_exchange_strong(&slot->word, &word, desired == TABLE_ABSENT ? WORD_REMOVED : desired))
        return RETRY;
    if (desired == TABLE_ABSENT)
        count_removal(table, array, stripe);
    return SWAPPED;
}

canon_status table_swap(struct table *table, struct thread *thread, uint64_t key, uint64_t *expected,
                        uint64_t desired)
{
    ASSERT(section_is_open(thread) && key > KEY_SEALED && !(desired & WORD_FROZEN));
    struct stripe *stripe = &table->stripes[thread->index % TABLE_STRIPES];
    for (size_t setbacks = 0;;) {
        struct array *array = atomic_load(&table->current);
        struct array *successor = atomic_load(&array->next);
        PAUSE(table_writing);
        if (UNLIKELY(successor)) {
            migration_help(table, array);
            migration_move_key(table, array, key);
        }
        switch (try_swap(table, successor ? successor : array, stripe, key, expected, desired)) {
        case SWAPPED:
            return CANON_OK;
        case MISMATCH:
            return CANON_CONFLICT;
        case RETRY:
            break;
        case NO_ROOM:
            /* Only the current array may have a successor, so a full successor is promoted first. */
            if (successor)
                migration_finish(table, array);
            else if (!migration_start(table, array, setbacks++))
                return CANON_NO_MEMORY;
        }
    }
}

void table_shrink(struct table *table, struct thread *thread)
{
    /* Twice: the successor of a move that was under way may itself be too large. */
    for (int round = 0; round < 2; round++) {
        section_begin(thread);
        struct array *array = atomic_load(&table->current);
        if (atomic_load(&array->next) ||
            (array_could_be_smaller(table, array, table_count(table)) && migration_start(table, array, 0)))
            migration_finish(table, array);
        section_end(thread);
    }
}

void table_trim(struct table *table, struct thread *thread)
{
    table_shrink(table, thread);
    bookmark_set(thread, table->bookmark, NULL);
    limbo_trim(&table->old_arrays);
}

static uint64_t reverse_bits(uint64_t bits)
{
    bits = (bits >> 1 & UINT64_C(0x5555555555555555)) | (bits & UINT64_C(0x5555555555555555)) << 1;
    bits = (bits >> 2 & UINT64_C(0x3333333333333333)) | (bits & UINT64_C(0x3333333333333333)) << 2;
    bits = (bits >> 4 & UINT64_C(0x0f0f0f0f0f0f0f0f)) | (bits & UINT64_C(0x0f0f0f0f0f0f0f0f)) << 4;
    return __builtin_bswap64(bits);
}

/* Lowers `*last` to the least position from `first` to `*last` that a key of `array` has, and notes the key.
 * Those positions share one home, so such a key lies between it and the next gap. */
static void find_least(const struct table *table, const struct array *array, uint64_t first, uint64_t *last,
                       uint64_t *key)
{
    for (size_t at = array_home(array, reverse_bits(first));; at = (at + 1) & (array->capacity - 1)) {
        const struct slot *slot = &array->slots[at];
        uint64_t found = atomic_load(&slot->key);
        if (found <= KEY_SEALED)
            return;
        uint64_t position = reverse_bits(table_hash(table, found));
        if (position >= first && position <= *last &&
            word_content(atomic_load(&slot->word)) != TABLE_ABSENT) {
            *last = position;
            *key = found;
        }
    }
}

uint64_t table_step(const struct table *table, struct table_cursor *cursor, uint64_t *out_key)
{
    /* An entry that is present throughout is live, if frozen, in one of these two. */
    const struct array *array = atomic_load(&table->current);
    const struct array *successor = atomic_load(&array->next);
    PAUSE(table_stepping);

    size_t capacity =
        successor && successor->capacity > array->capacity ? successor->capacity : array->capacity;
    uint64_t last = cursor->position | UINT64_MAX >> __builtin_ctzll(capacity / BUCKET_SLOTS);
    *out_key = KEY_EMPTY;
    find_least(table, array, cursor->position, &last, out_key);
    if (successor)
        find_least(table, successor, cursor->position, &last, out_key);
    cursor->done = last == UINT64_MAX;
    cursor->position = last + 1;
    return *out_key == KEY_EMPTY ? TABLE_ABSENT : table_get(table, *out_key);
}
