#include "reclaim/counter.h"

enum {
    FIRST_PLACES = 16
};

static size_t index_bytes(size_t places)
{
    return sizeof(struct counter_index) + places * sizeof(struct counter_line *);
}

/* Returns false if memory ran out. An outgrown index is kept, since threads read it outside any section. */
static bool replace_index(struct counter *counter, struct counter_index *old, size_t places)
{
    struct counter_index *index = heap_alloc_lines(counter->heap, index_bytes(places));
    if (!index)
        return false;
    index->mask = places - 1;
    index->outgrown = old;
    for (size_t i = 0; i < places; i++)
        atomic_init(&index->lines[i], &counter->shared);
    if (!atomic_compare_exchange_strong(&counter->index, &old, index))
        heap_free_lines(counter->heap, index, index_bytes(places));
    return true;
}

bool counter_init(struct counter *counter, const struct heap *heap)
{
    counter->heap = heap;
    return replace_index(counter, NULL, FIRST_PLACES);
}

void counter_destroy(struct counter *counter)
{
    for (struct counter_line *line = atomic_load(&counter->lines), *next = NULL; line; line = next) {
        next = line->next;
        heap_free_lines(counter->heap, line, sizeof *line);
    }
    for (struct counter_index *index = atomic_load(&counter->index), *next = NULL; index; index = next) {
        next = index->outgrown;
        heap_free_lines(counter->heap, index, index_bytes(index->mask + 1));
    }
}

static struct counter_line *find_or_add_line(struct counter *counter, const struct thread *thread)
{
    struct counter_line *line = atomic_load(&counter->lines);
    while (line && line->thread != thread)
        line = line->next;
    if (line || !(line = heap_alloc_lines(counter->heap, sizeof *line)))
        return line;
    line->thread = thread;
    while (!atomic_compare_exchange_weak(&counter->lines, &line->next, line)) {
    }
    return line;
}

struct counter_line *counter_add_line(struct counter *counter, const struct thread *thread)
{
    struct counter_line *line = find_or_add_line(counter, thread);
    for (bool go_on = line; go_on;) {
        struct counter_index *index = atomic_load(&counter->index);
        struct counter_line *other = &counter->shared;
        go_on = !atomic_compare_exchange_strong(&index->lines[thread->index & index->mask], &other, line) &&
                other != line && replace_index(counter, index, 2 * (index->mask + 1));
    }
    return line;
}

uint64_t counter_raise(struct counter *counter, const struct thread *thread)
{
    struct counter_line *line = thread ? counter_line_at_hand(counter, thread) : NULL;
    if (line && line->thread != thread)
        line = counter_add_line(counter, thread);
    if (!line)
        return atomic_fetch_add_explicit(&counter->shared.count, 1, memory_order_relaxed) + 1;
    counter_line_raise(line);
    return counter_line_count(line);
}

uint64_t counter_read(struct counter *counter)
{
    uint64_t total = atomic_load_explicit(&counter->shared.count, memory_order_relaxed);
    for (struct counter_line *line = atomic_load(&counter->lines); line; line = line->next)
        total += atomic_load_explicit(&line->count, memory_order_relaxed);
    return total;
}
