#include "base/counter.h"

static size_t cells_in(size_t block)
{
    return (size_t)COUNTER_FIRST_CELLS << block;
}

static struct counter_cell *load_block(const struct counter *counter, size_t block)
{
    /* Acquire: pairs with the swap in add_block(), which publishes the zeroed cells. */
    return atomic_load_explicit(&counter->blocks[block], memory_order_acquire);
}

static struct counter_cell *add_block(struct counter *counter, size_t block, const struct heap *heap)
{
    size_t size = cells_in(block) * sizeof(struct counter_cell);
    struct counter_cell *cells = heap_alloc_lines(heap, size), *winner = NULL;
    if (!cells || atomic_compare_exchange_strong(&counter->blocks[block], &winner, cells))
        return cells;
    heap_free_lines(heap, cells, size);
    return winner;
}

void counter_raise_further(struct counter *counter, const struct thread *thread, const struct heap *heap)
{
    size_t block = (size_t)(63 - __builtin_clzll(thread->index / COUNTER_FIRST_CELLS));
    struct counter_cell *cells = load_block(counter, block);
    if (UNLIKELY(!cells))
        cells = add_block(counter, block, heap);
    if (LIKELY(cells))
        counter_cell_raise(&cells[thread->index - cells_in(block)]);
    else
        atomic_fetch_add_explicit(&counter->shared, 1, memory_order_relaxed);
}

static uint64_t sum(const struct counter_cell *cells, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; cells && i < count; i++)
        total += atomic_load_explicit(&cells[i].count, memory_order_relaxed);
    return total;
}

uint64_t counter_read(const struct counter *counter)
{
    uint64_t total = atomic_load_explicit(&counter->shared, memory_order_relaxed);
    for (size_t block = 0; block < COUNTER_BLOCKS; block++)
        total += sum(load_block(counter, block), cells_in(block));
    return total + sum(counter->first, COUNTER_FIRST_CELLS);
}

void counter_free(struct counter *counter, const struct heap *heap)
{
    for (size_t block = 0; block < COUNTER_BLOCKS; block++)
        heap_free_lines(heap, load_block(counter, block), cells_in(block) * sizeof(struct counter_cell));
}
