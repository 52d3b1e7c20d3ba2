#include "base/ref.h"

#include <string.h>

#include "base/heap.h"

enum {
    CHUNK_SLOTS = 253
}; /* makes a chunk 2 KiB */

/* Slots beyond a record's own. Chunks never move and are never freed. */
struct slot_chunk {
    struct slot_chunk *next;
    _Atomic size_t fills;    /* how often the owner has filled a slot here */
    _Atomic size_t empty_at; /* `fills` when a scan last found no occupant, so that later scans can skip */
    ref_slot slots[CHUNK_SLOTS];
};

static struct slot_chunk *first_chunk(const struct thread *thread)
{
    /* Acquire: pairs with the release in add_chunks(). */
    return atomic_load_explicit(&thread->chunks, memory_order_acquire);
}

static bool add_chunks(struct thread *thread)
{
    size_t before = thread->chunk_count;
    while (thread->chunk_count <= before + before / 2) {
        struct slot_chunk *chunk = heap_alloc_lines(&system_heap, sizeof *chunk);
        if (!chunk)
            break;
        chunk->next = first_chunk(thread);
        atomic_store_explicit(&thread->chunks, chunk, memory_order_release);
        thread->chunk_count++;
    }
    return thread->chunk_count > before;
}

/* Growing whenever a lap found under a quarter of the slots free keeps a search O(1) on average. */
static bool start_lap(struct thread *thread)
{
    bool crowded = thread->taken_this_lap <= thread->chunk_count * CHUNK_SLOTS / 4;
    if (crowded && !add_chunks(thread) && thread->taken_this_lap == 0) {
        thread->taken_this_lap = 1; /* lets the next call look again */
        return false;
    }
    thread->rover = first_chunk(thread);
    thread->rover_at = 0;
    thread->taken_this_lap = 0;
    return true;
}

static ref_slot *fill_chunk_slot(struct thread *thread, struct object *object)
{
    for (;;) {
        struct slot_chunk *chunk = thread->rover;
        if (!chunk) {
            if (!start_lap(thread))
                return NULL;
        } else if (thread->rover_at >= CHUNK_SLOTS) {
            thread->rover = chunk->next;
            thread->rover_at = 0;
        } else if (slot_try_fill(&chunk->slots[thread->rover_at++], object)) {
            /* Release: pairs with scan_chunk(). A scan that reads this count also sees the occupant. */
            size_t fills = atomic_load_explicit(&chunk->fills, memory_order_relaxed);
            atomic_store_explicit(&chunk->fills, fills + 1, memory_order_release);
            thread->taken_this_lap++;
            return &chunk->slots[thread->rover_at - 1];
        }
    }
}

canon_ref *ref_take_further(struct thread *thread, struct object *object)
{
    for (size_t i = 1; i < THREAD_SLOTS; i++)
        if (slot_try_fill(&thread->slots[i], object))
            return (canon_ref *)(void *)&thread->slots[i];
    ref_slot *slot = fill_chunk_slot(thread, object);
    if (slot)
        return (canon_ref *)(void *)slot;
    object_pin(object);
    return ref_from_pin(object);
}

static bool is_pin(const canon_ref *ref)
{
    return (uintptr_t)ref & 1;
}

static struct object *object_of(const canon_ref *ref)
{
    if (UNLIKELY(is_pin(ref)))
        return (struct object *)((uintptr_t)ref - 1);
    /* Relaxed: the host orders its handing of `ref` to this thread. */
    return atomic_load_explicit((ref_slot *)(uintptr_t)ref, memory_order_relaxed);
}

void *canon_ref_value(const canon_ref *ref)
{
    return object_of(ref)->value;
}

canon_ref *canon_ref_duplicate(const canon_ref *ref)
{
    struct object *object = object_of(ref);
    object_pin(object);
    return ref_from_pin(object);
}

void canon_ref_release(canon_ref *ref)
{
    if (UNLIKELY(is_pin(ref)))
        object_unpin(object_of(ref));
    else if (LIKELY(ref))
        /* Release: pairs with scan_slots(), so that the holder's reads and duplicates precede the free. */
        atomic_store_explicit((ref_slot *)(void *)ref, NULL, memory_order_release);
}

void bookmarks_erase(size_t place, struct object *object)
{
    for (struct thread *thread = thread_first(); thread; thread = thread->next) {
        struct object *expected = object;
        /* A swap, since the thread may be setting another. It passes the release in bookmark_set() on. */
        if (atomic_load(&thread->bookmarks[place]) == object)
            atomic_compare_exchange_strong(&thread->bookmarks[place], &expected, NULL);
    }
}

typedef void occupant_visitor(void *user, const struct object *occupant);

static bool scan_slots(ref_slot *slots, size_t count, occupant_visitor *visit, void *user)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        /* Acquire: pairs with canon_ref_release() and slot_try_fill(). */
        const struct object *occupant = atomic_load_explicit(&slots[i], memory_order_acquire);
        if (occupant) {
            visit(user, occupant);
            any = true;
        }
    }
    return any;
}

/* `empty_at` is acquire and release, to pass on what the scan that set it acquired from the slots. */
static void scan_chunk(struct slot_chunk *chunk, occupant_visitor *visit, void *user)
{
    size_t fills = atomic_load_explicit(&chunk->fills, memory_order_acquire);
    if (fills != atomic_load_explicit(&chunk->empty_at, memory_order_acquire) &&
        !scan_slots(chunk->slots, CHUNK_SLOTS, visit, user))
        atomic_store_explicit(&chunk->empty_at, fills, memory_order_release);
}

static void scan_threads(occupant_visitor *visit, void *user)
{
    for (struct thread *thread = thread_first(); thread; thread = thread->next) {
        scan_slots(thread->slots, THREAD_SLOTS, visit, user);
        scan_slots(thread->bookmarks, THREAD_BOOKMARKS, visit, user);
        for (struct slot_chunk *chunk = first_chunk(thread); chunk; chunk = chunk->next)
            scan_chunk(chunk, visit, user);
        PAUSE(ref_thread_scanned);
    }
}

/* The cell that has `object`, or the free one where it belongs. */
static const struct object **cell_for(const struct object **cells, size_t capacity,
                                      const struct object *object)
{
    size_t at = (size_t)(((uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
    while (cells[at & (capacity - 1)] && cells[at & (capacity - 1)] != object)
        at++;
    return &cells[at & (capacity - 1)];
}

static void grow_holders(struct holders *holders)
{
    size_t capacity = holders->capacity * 4;
    const struct object **cells = heap_alloc_lines(&system_heap, capacity * sizeof(void *));
    for (size_t i = 0; cells && i < holders->capacity; i++)
        if (holders->cells[i])
            *cell_for(cells, capacity, holders->cells[i]) = holders->cells[i];
    holders_free(holders);
    holders->cells = cells;
    holders->capacity = capacity;
}

static void add_holder(void *user, const struct object *occupant)
{
    struct holders *holders = user;
    if (!holders->cells)
        return;
    const struct object **cell = cell_for(holders->cells, holders->capacity, occupant);
    holders->count += !*cell;
    *cell = occupant;
    if (holders->count > holders->capacity / 2)
        grow_holders(holders);
}

void holders_scan(struct holders *holders)
{
    memset(holders, 0, sizeof *holders);
    holders->cells = holders->first_cells;
    holders->capacity = COUNT_OF(holders->first_cells);
    scan_threads(add_holder, holders);
}

static void forget_if_found(void *user, const struct object *occupant)
{
    const struct object **wanted = user;
    if (*wanted == occupant)
        *wanted = NULL;
}

static bool named_by_a_slot(const struct holders *holders, const struct object *object)
{
    if (holders->cells)
        return *cell_for(holders->cells, holders->capacity, object) != NULL;
    scan_threads(forget_if_found, &object);
    return !object;
}

bool holders_include(const struct holders *holders, const struct object *object)
{
    /* Slots first: a holder may duplicate its slot into a pin, and then empty the slot.
     * Acquire: pairs with object_unpin(). */
    return named_by_a_slot(holders, object) || atomic_load_explicit(&object->pins, memory_order_acquire) != 0;
}

void holders_free(struct holders *holders)
{
    if (holders->cells != holders->first_cells)
        heap_free_lines(&system_heap, holders->cells, holders->capacity * sizeof(void *));
}
