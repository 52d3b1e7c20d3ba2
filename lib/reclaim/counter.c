#include "reclaim/counter.h"

enum {
    FIRST_PLACES = 16
};

static size_t index_bytes(size_t places)
{
    return sizeof(struct counter_index) + places * sizeof(struct counter_line *);
}

/* Returns false if memory ran out. An outgrown index is kept, since threads read it outside any section. */
static bool replace_index(struct counters *counters, struct counter_index *old, size_t places)
{
    struct counter_index *index = heap_alloc_lines(counters->heap, index_bytes(places));
    if (!index)
        return false;
    index->mask = places - 1;
    index->outgrown = old;
    for (size_t i = 0; i < places; i++)
        atomic_init(&index->lines[i], &counters->shared);
    if (!atomic_compare_exchange_strong(&counters->index, &old, index))
        heap_free_lines(counters->heap, index, index_bytes(places));
    return true;
}

bool counters_init(struct counters *counters, const struct heap *heap)
{
    counters->heap = heap;
    return replace_index(counters, NULL, FIRST_PLACES);
}

void counters_destroy(struct counters *counters)
{
    for (struct counter_line *line = atomic_load(&counters->lines), *next = NULL; line; line = next) {
        next = line->next;
        heap_free_lines(counters->heap, line, sizeof *line);
    }
    for (struct counter_index *index = atomic_load(&counters->index), *next = NULL; index; index = next) {
        next = index->outgrown;
        heap_free_lines(counters->heap, index, index_bytes(index->mask + 1));
    }
}

static struct counter_line *find_or_add_line(struct counters *counters, const struct thread *thread)
{
    struct counter_line *line = atomic_load(&counters->lines);
    while (line && line->thread != thread)
        line = line->next;
    if (line || !(line = heap_alloc_lines(counters->heap, sizeof *line)))
        return line;
    line->thread = thread;
    while (!atomic_compare_exchange_weak(&counters->lines, &line->next, line)) {
    }
    return line;
}

void counter_raise_in_any_case(struct counters *counters, const struct thread *thread, size_t which)
{
    struct counter_line *line = thread ? find_or_add_line(counters, thread) : NULL;
    if (!line) {
        atomic_fetch_add(&counters->shared.counts[which], 1);
        return;
    }
    for (bool go_on = true; go_on;) {
        struct counter_index *index = atomic_load(&counters->index);
        struct counter_line *other = &counters->shared;
        go_on = !atomic_compare_exchange_strong(&index->lines[thread->index & index->mask], &other, line) &&
                other != line && replace_index(counters, index, 2 * (index->mask + 1));
    }
    counter_line_raise(line, which);
}

uint64_t counter_read(struct counters *counters, size_t which)
{
    uint64_t total = atomic_load(&counters->shared.counts[which]);
    for (struct counter_line *line = atomic_load(&counters->lines); line; line = line->next)
        total += atomic_load_explicit(&line->counts[which], memory_order_acquire);
    return total;
}
