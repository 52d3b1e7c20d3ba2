/* Merge functions, and the memo of their results, which is cleared when full.
 *
 * The memo does without the table of lib/table, because opening a section costs more than the rest of a hit.
 * It can, because it may forget, and because what it points to is never freed:
 *
 *   - A cell's `fact` packs the numbers of a scope, a node and their merge into one word. That stays true for
 *     good, so no race of writing, clearing and reading can make it lie. Facts and counts are thus relaxed.
 *   - A cell's `merged` only leads from the third number to its spec, and is believed if the spec has it.
 *   - Outgrown tables are kept until the context ends. Together they are smaller than the current one. */
#include "device/device.h"

enum {
    NUMBER_BITS = 21, /* twice the default limit of specs; merges of later ones are worked out each time */
    NUMBER_MASK = (1 << NUMBER_BITS) - 1,
    CELLS_PER_FACT = 4, /* so that most hits are in the first cell tried */
    FIRST_CELLS = 64,
    LONGEST_PROBE = 32
};

struct cell {
    _Atomic uint64_t fact; /* 0, or scope, node and merge, from the high bits down */
    _Atomic(const canon_device *) merged;
};

struct merge_table {
    struct merge_table *outgrown;
    size_t mask;
    _Alignas(CACHE_LINE) _Atomic size_t count;
    _Alignas(CACHE_LINE) struct cell cells[];
};

static size_t table_allocation(size_t cells)
{
    return sizeof(struct merge_table) + cells * sizeof(struct cell);
}

static struct merge_table *table_create(const struct heap *heap, size_t cells)
{
    struct merge_table *table = heap_alloc_lines(heap, table_allocation(cells));
    if (table)
        table->mask = cells - 1;
    return table;
}

canon_status merges_init(struct merges *merges, const struct heap *heap, uint64_t max_count)
{
    struct merge_table *table = table_create(heap, TESTING(smallest_table) ? CELLS_PER_FACT : FIRST_CELLS);
    atomic_init(&merges->table, table);
    merges->heap = heap;
    merges->max_count = max_count;
    return table ? CANON_OK : CANON_NO_MEMORY;
}

void merges_destroy(struct merges *merges)
{
    for (struct merge_table *table = atomic_load(&merges->table), *next = NULL; table; table = next) {
        next = table->outgrown;
        heap_free_lines(merges->heap, table, table_allocation(table->mask + 1));
    }
}

static ALWAYS_INLINE struct merge_table *current_table(const struct merges *merges)
{
    /* Acquire: pairs with the swap in grow(), which publishes the mask and the zeroed cells. */
    return atomic_load_explicit(&merges->table, memory_order_acquire);
}

static ALWAYS_INLINE bool numbers_fit(uint64_t a, uint64_t b)
{
    return (a | b) <= NUMBER_MASK;
}

/* The cell that holds `pair`, or else the empty one where it belongs, or else NULL. */
static ALWAYS_INLINE struct cell *table_probe(struct merge_table *table, uint64_t pair, uint64_t *out_fact)
{
    uint64_t mixed = pair * UINT64_C(0x9e3779b97f4a7c15);
    size_t home = TESTING(constant_hash) ? 0 : ((mixed ^ (mixed >> 32)) * UINT64_C(0xd6e8feb86659fd93)) >> 32;
    for (size_t i = 0; i < LONGEST_PROBE; i++) {
        struct cell *cell = &table->cells[(home + i) & table->mask];
        *out_fact = atomic_load_explicit(&cell->fact, memory_order_relaxed);
        if (LIKELY(*out_fact >> NUMBER_BITS == pair) || !*out_fact)
            return cell;
    }
    return NULL;
}

/* The spec that `fact` ends in, or NULL if the cell does not lead to it. No spec has the number 0. */
static ALWAYS_INLINE const canon_device *cell_merged(const struct cell *cell, uint64_t fact)
{
    PAUSE(merge_reading);
    /* Acquire: pairs with the store in table_write(), which publishes the spec. */
    const canon_device *merged = atomic_load_explicit(&cell->merged, memory_order_acquire);
    return LIKELY(merged && merged->merger.number == (fact & NUMBER_MASK)) ? merged : NULL;
}

/* Gives up if another writer takes the cell: the next miss tries again. */
static void table_write(struct merge_table *table, uint64_t pair, const canon_device *merged)
{
    uint64_t fact = 0;
    struct cell *cell = table_probe(table, pair, &fact);
    if (!cell)
        return;
    if (!fact) {
        PAUSE(merge_taking_cell);
        if (!atomic_compare_exchange_strong_explicit(&cell->fact, &fact,
                                                     pair << NUMBER_BITS | merged->merger.number,
                                                     memory_order_relaxed, memory_order_relaxed))
            return;
        atomic_fetch_add_explicit(&table->count, 1, memory_order_relaxed);
    }
    PAUSE(merge_writing);
    atomic_store_explicit(&cell->merged, merged, memory_order_release);
}

/* The count goes first, so that a fact which is written meanwhile is counted if it stays. */
static void table_clear(struct merge_table *table)
{
    atomic_store_explicit(&table->count, 0, memory_order_relaxed);
    PAUSE(merges_clearing);
    for (size_t i = 0; i <= table->mask; i++)
        atomic_store_explicit(&table->cells[i].fact, 0, memory_order_relaxed);
}

/* Returns false if memory ran out. What others write to `old` meanwhile may be forgotten. */
static bool grow(struct merges *merges, struct merge_table *old)
{
    size_t cells = 2 * (old->mask + 1);
    struct merge_table *table = table_create(merges->heap, cells);
    if (!table)
        return false;
    table->outgrown = old;
    for (size_t i = 0; i <= old->mask; i++) {
        uint64_t fact = atomic_load_explicit(&old->cells[i].fact, memory_order_relaxed);
        const canon_device *merged = fact ? cell_merged(&old->cells[i], fact) : NULL;
        if (merged)
            table_write(table, fact >> NUMBER_BITS, merged);
    }
    PAUSE(merges_growing);
    /* Release: pairs with current_table(). */
    if (!atomic_compare_exchange_strong_explicit(&merges->table, &old, table, memory_order_release,
                                                 memory_order_relaxed))
        heap_free_lines(merges->heap, table, table_allocation(cells));
    return true;
}

static void remember(struct merges *merges, uint64_t pair, const canon_device *merged)
{
    struct merge_table *table = current_table(merges);
    size_t count = atomic_load_explicit(&table->count, memory_order_relaxed);
    if (count >= merges->max_count)
        table_clear(table);
    else if (count * CELLS_PER_FACT > table->mask && !grow(merges, table))
        return;
    table_write(current_table(merges), pair, merged);
}

static ALWAYS_INLINE uint64_t pair_of(const canon_merger *merger, const canon_device *node)
{
    return merger->number << NUMBER_BITS | node->merger.number;
}

static NO_INLINE canon_status merge_and_remember(const canon_merger *merger, const canon_device *node,
                                                 const canon_device **out_device)
{
    *out_device = NULL;
    canon_device_fields fields = device_fill(node->fields, &canon_merger_scope(merger)->fields);
    canon_status status = devices_intern(merger->devices, &fields, out_device, NULL);
    if (status == CANON_OK && numbers_fit(merger->number | node->merger.number, (*out_device)->merger.number))
        remember(&merger->devices->merges, pair_of(merger, node), *out_device);
    return status;
}

canon_status canon_merger_apply(const canon_merger *merger, const canon_device *node,
                                const canon_device **out_device)
{
    if (UNLIKELY(!merger || !node || !out_device || merger->devices != node->merger.devices)) {
        if (out_device)
            *out_device = NULL;
        return CANON_INVALID_ARGUMENT;
    }
    uint64_t fact = 0;
    const struct cell *cell = NULL;
    if (LIKELY(numbers_fit(merger->number, node->merger.number)))
        cell = table_probe(current_table(&merger->devices->merges), pair_of(merger, node), &fact);
    const canon_device *merged = LIKELY(cell) ? cell_merged(cell, fact) : NULL;
    if (UNLIKELY(!merged))
        return merge_and_remember(merger, node, out_device);
    *out_device = merged;
    return CANON_OK;
}

canon_status canon_merger_apply_stack(const canon_merger *const *stack, size_t count,
                                      const canon_device *node, const canon_device **out_device)
{
    if (out_device)
        *out_device = NULL;
    if (!out_device || !node || (count && !stack))
        return CANON_INVALID_ARGUMENT;
    if (count > INT32_MAX)
        return CANON_LIMIT;
    canon_status status = CANON_OK;
    for (; count && stack[count - 1] && status == CANON_OK; count--)
        status = canon_merger_apply(stack[count - 1], node, &node);
    *out_device = node;
    return status;
}

const canon_merger *canon_device_merger(const canon_device *scope)
{
    return &scope->merger;
}

const canon_device *canon_merger_scope(const canon_merger *merger)
{
    return CONTAINER_OF(merger, const canon_device, merger);
}
