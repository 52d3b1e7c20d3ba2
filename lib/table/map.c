/* The public map: the table, keyed by a string's address, so that a lookup never touches the string.
 *
 * A value sits in the table's word when it fits in 62 bits and has no destructor; otherwise in a box. A
 * tombstone keeps an address but no count. If a new string gets that address, it simply reuses the slot. */
#include <canon/map.h>

#include "base/context.h"
#include "base/status.h"
#include "table/intern.h"

enum {
    WORD_INLINE = 2,
    INLINE_SHIFT = 2
};

struct canon_map {
    struct table table;
    canon_context *context;
    canon_map_options options;
    _Alignas(CACHE_LINE) struct limbo removed; /* boxes */
};

static uint64_t key_of(const canon_string *string)
{
    return (uintptr_t)string;
}

/* NULL if the word has no box. */
static struct object *box_of(uint64_t word)
{
    return word & WORD_INLINE ? NULL : (struct object *)(uintptr_t)word;
}

static void *inline_value_of(uint64_t word)
{
    return (void *)(intptr_t)((int64_t)word >> INLINE_SHIFT);
}

static void *value_of(uint64_t word)
{
    return LIKELY(word & WORD_INLINE) ? inline_value_of(word) : ((struct object *)(uintptr_t)word)->value;
}

/* TABLE_ABSENT if memory ran out. */
static uint64_t word_for(const canon_map *map, void *value)
{
    uint64_t word = (uint64_t)(uintptr_t)value << INLINE_SHIFT | WORD_INLINE;
    if (!map->options.destroy && value_of(word) == value)
        return word;
    struct object *box = heap_alloc(map->table.heap, sizeof *box);
    if (box)
        *box = (struct object){.value = value};
    return (uintptr_t)box;
}

static void dispose_box(struct limbo *limbo, struct object *box)
{
    canon_map *map = CONTAINER_OF(limbo, canon_map, removed);
    if (map->options.destroy)
        map->options.destroy(map->options.user, box->value);
    heap_free(map->table.heap, box, sizeof *box);
}

canon_status canon_map_create(canon_context *context, const canon_map_options *options, canon_map **out_map)
{
    canon_map_options chosen;
    if (out_map)
        *out_map = NULL;
    if (!context || !out_map || !sized_read(&chosen, sizeof chosen, options))
        return CANON_INVALID_ARGUMENT;
    canon_map *map = heap_alloc_lines(&context->heap, sizeof *map);
    if (!map || table_init(&map->table, &context->heap) != CANON_OK) {
        heap_free_lines(&context->heap, map, sizeof *map);
        return CANON_NO_MEMORY;
    }
    map->context = context;
    map->options = chosen;
    map->removed.dispose = dispose_box;
    atomic_fetch_add(&context->dependents, 1);
    *out_map = map;
    return CANON_OK;
}

static bool any_value_held(canon_map *map)
{
    struct holders holders;
    holders_scan(&holders);
    bool held = limbo_count_held(&map->removed, &holders) != 0;
    uint64_t key = 0;
    for (struct table_cursor cursor = {0}; !cursor.done && !held;) {
        struct object *box = box_of(table_step(&map->table, &cursor, &key));
        held = box && holders_include(&holders, box);
    }
    holders_free(&holders);
    return held;
}

struct emptying {
    canon_map *map;
    bool removed_any;
};

static bool remove_visited(void *user, canon_string *key, void *value)
{
    struct emptying *emptying = user;
    (void)value;
    emptying->removed_any |= canon_map_remove(emptying->map, key, NULL) == CANON_OK;
    return true;
}

canon_status canon_map_destroy(canon_map *map)
{
    if (!map)
        return CANON_OK;
    if (!thread_self())
        return CANON_NO_MEMORY;
    if (map->options.destroy && any_value_held(map))
        return CANON_BUSY;
    /* By ordinary removals, and again if need be, because a destructor may still use the map. */
    struct emptying emptying = {map, true};
    while (emptying.removed_any) {
        limbo_drain(&map->removed);
        emptying.removed_any = false;
        canon_map_each(map, remove_visited, &emptying);
    }
    canon_context *context = map->context;
    table_destroy(&map->table);
    heap_free_lines(&context->heap, map, sizeof *map);
    atomic_fetch_sub(&context->dependents, 1);
    return CANON_OK;
}

static NO_INLINE canon_status get_in_any_case(const canon_map *map, const canon_string *key, void **out_value)
{
    if (LIKELY(out_value))
        *out_value = NULL;
    if (UNLIKELY(!map || !key || !out_value))
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (UNLIKELY(!thread))
        return CANON_NO_MEMORY;
    section_begin(thread);
    uint64_t word = table_get(&map->table, key_of(key));
    if (LIKELY(word != TABLE_ABSENT))
        *out_value = value_of(word);
    section_end(thread);
    return word != TABLE_ABSENT ? CANON_OK : CANON_NOT_FOUND;
}

/* The usual cases make no call, and so save no registers. */
canon_status canon_map_get(const canon_map *map, const canon_string *key, void **out_value)
{
    struct thread *thread = this_thread;
    if (UNLIKELY(!map || !key || !out_value || !thread))
        return get_in_any_case(map, key, out_value);
    uint64_t word = table_glance(&map->table, thread, key_of(key));
    if (LIKELY((word & (WORD_INLINE | WORD_FROZEN)) == WORD_INLINE)) {
        *out_value = inline_value_of(word);
        return CANON_OK;
    }
    if (word & ~(uint64_t)WORD_REMOVED)
        return get_in_any_case(map, key, out_value);
    *out_value = NULL;
    return CANON_NOT_FOUND;
}

canon_status canon_map_acquire(const canon_map *map, const canon_string *key, canon_ref **out_ref)
{
    if (out_ref)
        *out_ref = NULL;
    if (!map || !key || !out_ref)
        return CANON_INVALID_ARGUMENT;
    if (!map->options.destroy)
        return CANON_UNSUPPORTED;
    struct thread *thread = thread_self();
    if (UNLIKELY(!thread))
        return CANON_NO_MEMORY;
    section_begin(thread);
    struct object *box = box_of(table_get(&map->table, key_of(key)));
    if (box)
        *out_ref = ref_take(thread, box);
    section_end(thread);
    return box ? CANON_OK : CANON_NOT_FOUND;
}

/* What a write requires of the present entry. */
enum condition {
    IF_ABSENT,
    IF_PRESENT,
    IF_EQUAL,
    ALWAYS
};

struct write {
    enum condition condition;
    void *expected; /* for IF_EQUAL */
    uint64_t word;  /* TABLE_ABSENT removes */
    void *previous; /* out */
};

static canon_status check(const struct write *write, uint64_t present)
{
    if (present == TABLE_ABSENT)
        return write->condition == IF_ABSENT || write->condition == ALWAYS ? CANON_OK : CANON_NOT_FOUND;
    if (write->condition == IF_ABSENT)
        return CANON_EXISTS;
    return write->condition == IF_EQUAL && value_of(present) != write->expected ? CANON_CONFLICT : CANON_OK;
}

/* An insert counts its key beforehand, and a removal lets go afterwards, so a live entry always has one. */
static ALWAYS_INLINE canon_status apply(canon_map *map, struct thread *thread, canon_string *key,
                                        struct write *write)
{
    canon_string *counted = NULL;
    canon_status status = CANON_OK;
    __builtin_prefetch(&key->count, 1); /* its miss then overlaps the table's */
    section_begin(thread);
    uint64_t present = table_get(&map->table, key_of(key));
    while ((status = check(write, present)) == CANON_OK) {
        if (present == TABLE_ABSENT && !counted) {
            if (UNLIKELY(!string_try_retain(key))) {
                status = CANON_BUSY;
                break;
            }
            counted = key;
        }
        PAUSE(map_swapping);
        status = table_swap(&map->table, thread, key_of(key), &present, write->word);
        if (status != CANON_CONFLICT)
            break;
    }
    bool replaced = status == CANON_OK && present != TABLE_ABSENT;
    if (replaced)
        write->previous = value_of(present);
    section_end(thread);

    if (replaced && box_of(present))
        limbo_retire(&map->removed, box_of(present), 0);
    if (replaced && write->word == TABLE_ABSENT)
        canon_string_release(key);
    else if (counted && (replaced || status != CANON_OK))
        canon_string_release(counted);
    limbo_tend(&map->removed, thread);
    table_tend(&map->table, thread);
    return status;
}

/* For a handle from canon_string_find() whose last holder has let go: its bytes have a new handle. */
static NO_INLINE canon_status apply_to_successor(canon_map *map, struct thread *thread,
                                                 const canon_string *key, struct write *write)
{
    canon_string *successor = NULL;
    canon_status status = canon_intern(map->context, string_bytes(key), &successor);
    if (status == CANON_OK)
        status = apply(map, thread, successor, write);
    canon_string_release(successor);
    return status;
}

static canon_status store(canon_map *map, canon_string *key, void *value, struct write write)
{
    if (!map || !key)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    write.word = thread ? word_for(map, value) : TABLE_ABSENT;
    if (write.word == TABLE_ABSENT)
        return CANON_NO_MEMORY;
    canon_status status = apply(map, thread, key, &write);
    if (UNLIKELY(status == CANON_BUSY))
        status = apply_to_successor(map, thread, key, &write);
    if (status != CANON_OK)
        heap_free(map->table.heap, box_of(write.word), sizeof(struct object));
    return status;
}

canon_status canon_map_insert(canon_map *map, canon_string *key, void *value)
{
    return store(map, key, value, (struct write){.condition = IF_ABSENT});
}

canon_status canon_map_put(canon_map *map, canon_string *key, void *value)
{
    return store(map, key, value, (struct write){.condition = ALWAYS});
}

canon_status canon_map_compare_swap(canon_map *map, canon_string *key, void *expected, void *value)
{
    return store(map, key, value, (struct write){.condition = IF_EQUAL, .expected = expected});
}

canon_status canon_map_remove(canon_map *map, canon_string *key, void **out_value)
{
    struct write write = {.condition = IF_PRESENT, .word = TABLE_ABSENT};
    canon_status status = CANON_INVALID_ARGUMENT;
    if (map && key) {
        struct thread *thread = thread_self();
        status = thread ? apply(map, thread, key, &write) : CANON_NO_MEMORY;
    }
    if (out_value)
        *out_value = write.previous;
    return status;
}

canon_status canon_map_each(const canon_map *map, canon_map_visitor visit, void *user)
{
    if (!map || !visit)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    for (struct table_cursor cursor = {0}; !cursor.done;) {
        uint64_t address = 0;
        section_begin(thread);
        uint64_t word = table_step(&map->table, &cursor, &address);
        canon_string *key = (canon_string *)(uintptr_t)address;
        /* The entry was live within this section, so its key's memory is. No count means it has gone. */
        bool found = word != TABLE_ABSENT && string_try_retain(key);
        if (found && box_of(word))
            object_pin(box_of(word));
        section_end(thread);
        if (!found)
            continue;
        cursor.done |= !visit(user, key, value_of(word));
        if (box_of(word))
            object_unpin(box_of(word));
        canon_string_release(key);
    }
    return CANON_OK;
}

size_t canon_map_count(const canon_map *map)
{
    return table_count(&map->table);
}

canon_status canon_map_trim(canon_map *map)
{
    if (!map)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    limbo_trim(&map->removed, thread);
    table_trim(&map->table, thread);
    return CANON_OK;
}
