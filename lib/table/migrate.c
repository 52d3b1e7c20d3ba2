#include "table/migrate.h"

enum {
    LARGEST_SPARSE = 16384
};

static size_t smallest_capacity(void)
{
    return TESTING(smallest_table) ? BUCKET_SLOTS : 16 * BUCKET_SLOTS;
}

static size_t chunk_slots(void)
{
    return TESTING(smallest_table) ? 1 : 512;
}

static size_t chunk_count(size_t capacity)
{
    return (capacity + chunk_slots() - 1) / chunk_slots();
}

static _Atomic bool *chunk_done(struct array *array, size_t chunk)
{
    return (_Atomic bool *)(void *)&array->slots[array->capacity] + chunk;
}

static size_t array_bytes(size_t capacity)
{
    return sizeof(struct array) + capacity * sizeof(struct slot) + chunk_count(capacity);
}

/* How many keys fill so many sixteenths of an array. A set's counts as half its size while it is small: its
 * objects dwarf their slots, and a key that overflows its bucket costs a hit twice the time. */
static size_t sixteenths_of(const struct table *table, size_t capacity, size_t sixteenths)
{
    bool sparse = table->keys_are_hashes && capacity <= LARGEST_SPARSE && !TESTING(smallest_table);
    return capacity * sixteenths / (sparse ? 32 : 16);
}

/* An array starts at most 7/16 full and is left at 5/8, so plain growth doubles it. */
static size_t capacity_for(const struct table *table, size_t entries)
{
    size_t capacity = smallest_capacity();
    while (sixteenths_of(table, capacity, 7) < entries)
        capacity *= 2;
    return capacity;
}

/* Each write moves a chunk, so with this many inserts the move ends before the successor's room does. */
static size_t inserts_during_move(const struct array *array)
{
    return TESTING(smallest_table) ? 1 : chunk_count(array->capacity);
}

struct array *array_create(const struct table *table, size_t reserved, size_t inserts)
{
    size_t capacity = capacity_for(table, reserved + inserts);
    struct array *array = heap_alloc_lines(table->heap, array_bytes(capacity));
    if (!array)
        return NULL;
    array->capacity = capacity;
    array->bucket_mask = capacity / BUCKET_SLOTS - 1;
    atomic_init(&array->room, (int64_t)(sixteenths_of(table, capacity, 10) - reserved));
    return array;
}

void array_free(const struct heap *heap, struct array *array)
{
    if (array)
        heap_free_lines(heap, array, array_bytes(array->capacity));
}

bool array_is_oversized(const struct array *array, size_t entries)
{
    return array->capacity > smallest_capacity() && entries < array->capacity / 16;
}

bool array_could_be_smaller(const struct table *table, const struct array *array, size_t entries)
{
    return capacity_for(table, entries + inserts_during_move(array)) < array->capacity;
}

bool migration_start(struct table *table, struct array *array, size_t setbacks)
{
    if (atomic_load(&array->next))
        return true;
    /* Pairs with try_insert(), which raises `added` and then reads `closed`. Either it backs off, or the
     * count below includes it, so the successor has room for all that can ever be frozen here. */
    atomic_store(&array->closed, true);
    PAUSE(migration_closed);
    size_t entries = table_count(table);
    if (entries > array->capacity)
        entries = array->capacity;

    struct array *successor = array_create(table, entries, inserts_during_move(array) + setbacks);
    struct array *none = NULL;
    if (!successor)
        return atomic_load(&array->next) != NULL;
    successor->generation = array->generation + 1;
    /* Where it was tombstones that filled the array, moving half as often is worth longer probes. */
    if (successor->capacity == array->capacity && !table->keys_are_hashes)
        atomic_fetch_add_explicit(&successor->room, (int64_t)sixteenths_of(table, array->capacity, 3),
                                  memory_order_relaxed);
    PAUSE(migration_allocated);
    if (!atomic_compare_exchange_strong(&array->next, &none, successor))
        array_free(table->heap, successor);
    PAUSE(migration_started);
    return true;
}

/* A fresh page that is read before it is written faults twice, and the second fault interrupts every core
 * that the process runs on. So this writes first, and changes nothing. */
static void touch_home(const struct table *table, struct array *successor, uint64_t key)
{
    uint64_t empty = KEY_EMPTY;
    if (successor->capacity >= SMALLEST_MAPPED / sizeof(struct slot))
        atomic_compare_exchange_strong(&successor->slots[array_home(successor, table_hash(table, key))].key,
                                       &empty, KEY_EMPTY);
}

/* Several threads may copy one word. Only a word never written is filled: otherwise a copier that woke late
 * would bring back a key that has since been removed. */
static void copy(const struct table *table, struct array *successor, uint64_t key, uint64_t word)
{
    size_t at = array_home(successor, table_hash(table, key));
    touch_home(table, successor, key);
    /* No seal is met: the successor moves on only after this key has arrived in it. */
    while (array_probe(successor, key, &at) == KEY_EMPTY) {
        uint64_t empty = KEY_EMPTY;
        PAUSE(copy_taking_slot);
        if (atomic_compare_exchange_strong(&successor->slots[at].key, &empty, key))
            break;
    }
    uint64_t unwritten = WORD_UNWRITTEN;
    PAUSE(copy_filling);
    atomic_compare_exchange_strong(&successor->slots[at].word, &unwritten, word);
}

/* Seals the slot, or freezes and copies it. Returns its key, which is then final. */
static ALWAYS_INLINE uint64_t move_slot(const struct table *table, struct array *array, struct slot *slot)
{
    uint64_t key = atomic_load(&slot->key);
    PAUSE(migration_sealing);
    if (key == KEY_EMPTY && atomic_compare_exchange_strong(&slot->key, &key, KEY_SEALED))
        return KEY_SEALED;
    if (key == KEY_SEALED)
        return key;

    uint64_t word = atomic_load(&slot->word);
    PAUSE(migration_freezing);
    while (!(word & WORD_FROZEN) && !atomic_compare_exchange_weak(&slot->word, &word, word | WORD_FROZEN)) {
    }
    PAUSE(migration_frozen);
    if (word_content(word) != TABLE_ABSENT)
        copy(table, atomic_load(&array->next), key, word_content(word));
    return key;
}

void migration_move_key(const struct table *table, struct array *array, uint64_t key)
{
    size_t at = array_home(array, table_hash(table, key));
    uint64_t moved = KEY_EMPTY;
    touch_home(table, atomic_load(&array->next), key);
    /* A late insert of another key may take the empty slot first; the probe then goes on. */
    while (moved != key && moved != KEY_SEALED) {
        array_probe(array, key, &at);
        moved = move_slot(table, array, &array->slots[at]);
    }
}

static void move_chunk(const struct table *table, struct array *array, size_t chunk)
{
    size_t end = (chunk + 1) * chunk_slots();
    for (size_t at = chunk * chunk_slots(); at < end && at < array->capacity; at++)
        move_slot(table, array, &array->slots[at]);
    PAUSE(migration_chunk_moved);
    /* Pairs with first_unfinished(): the copies precede the promotion. */
    atomic_store(chunk_done(array, chunk), true);
}

static size_t first_unfinished(struct array *array, size_t chunks)
{
    size_t chunk = atomic_load(&array->chunks_known_done);
    while (chunk < chunks && atomic_load(chunk_done(array, chunk)))
        chunk++;
    /* A slower thread may lower this again, which only repeats some of the loop. */
    atomic_store(&array->chunks_known_done, chunk);
    return chunk;
}

void migration_help(struct table *table, struct array *array)
{
    size_t chunks = chunk_count(array->capacity);
    size_t chunk = atomic_fetch_add_explicit(&array->chunks_handed_out, 1, memory_order_relaxed);
    /* With all handed out, redo one that is unfinished: its thread may have stalled. */
    if (chunk >= chunks)
        chunk = first_unfinished(array, chunks);
    if (chunk < chunks)
        move_chunk(table, array, chunk);
    if (atomic_load_explicit(&array->chunks_handed_out, memory_order_relaxed) < chunks ||
        first_unfinished(array, chunks) < chunks)
        return;

    struct array *expected = array;
    PAUSE(migration_promoting);
    if (atomic_compare_exchange_strong(&table->current, &expected, atomic_load(&array->next)))
        limbo_retire(&table->old_arrays, &array->object, LIMBO_DUE_AT_ONCE);
}

void migration_finish(struct table *table, struct array *array)
{
    while (atomic_load(&table->current) == array)
        migration_help(table, array);
}
