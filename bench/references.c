#include "references.h"

#include <stdlib.h>

#include "common.h"

/* In a ring through one more link, which stands for both ends. */
struct link {
    struct link *newer, *older; /* NULL while the key is not cached */
};

static void take_out(struct link *link)
{
    link->newer->older = link->older;
    link->older->newer = link->newer;
    *link = (struct link){NULL, NULL};
}

uint64_t lru_cost(const struct numbered_trace *trace, uint64_t bound)
{
    struct link *links = allocate(trace->distinct + 1, sizeof *links), *ends = &links[trace->distinct];
    *ends = (struct link){ends, ends};
    uint64_t used = 0, cost = 0;
    for (size_t i = 0; i < trace->count; i++) {
        size_t key = trace->keys[i];
        struct link *link = &links[key];
        if (link->newer) {
            take_out(link);
        } else {
            cost += trace->costs[key];
            if (trace->sizes[key] > bound)
                continue;
            used += trace->sizes[key];
        }
        *link = (struct link){.newer = ends, .older = ends->older};
        ends->older->newer = link;
        ends->older = link;
        while (used > bound) {
            used -= trace->sizes[ends->newer - links];
            take_out(ends->newer);
        }
    }
    free(links);
    return cost;
}

/* A binary heap, with the greatest first. */
struct heap {
    size_t *items, count;
};

static void heap_add(struct heap *heap, size_t item)
{
    size_t place = heap->count++;
    for (; place > 0 && heap->items[(place - 1) / 2] < item; place = (place - 1) / 2)
        heap->items[place] = heap->items[(place - 1) / 2];
    heap->items[place] = item;
}

static size_t heap_take(struct heap *heap)
{
    size_t greatest = heap->items[0], last = heap->items[--heap->count], place = 0;
    for (size_t child = 1; child < heap->count; child = 2 * place + 1) {
        if (child + 1 < heap->count && heap->items[child + 1] > heap->items[child])
            child++;
        if (heap->items[child] <= last)
            break;
        heap->items[place] = heap->items[child];
        place = child;
    }
    heap->items[place] = last;
    return greatest;
}

/* For each request, the place of the next for the same key, or else the trace's length. */
static size_t *find_next_uses(const struct numbered_trace *trace)
{
    size_t *next_uses = allocate(trace->count, sizeof *next_uses);
    size_t *by_key = allocate(trace->distinct, sizeof *by_key);
    for (size_t key = 0; key < trace->distinct; key++)
        by_key[key] = trace->count;
    for (size_t i = trace->count; i-- > 0;) {
        next_uses[i] = by_key[trace->keys[i]];
        by_key[trace->keys[i]] = i;
    }
    free(by_key);
    return next_uses;
}

/* A cached key is known by its next use. Uses that have passed stay in the heap, below all that are to come.
 */
uint64_t optimal_misses(const struct numbered_trace *trace, size_t capacity)
{
    size_t *next_uses = find_next_uses(trace);
    bool *will_hit = allocate(trace->count + 1, sizeof *will_hit);
    struct heap uses = {allocate(trace->count, sizeof *uses.items), 0};
    uint64_t misses = 0;
    for (size_t i = 0; i < trace->count; i++) {
        if (!will_hit[i] && ++misses > capacity)
            will_hit[heap_take(&uses)] = false;
        will_hit[next_uses[i]] = true;
        heap_add(&uses, next_uses[i]);
    }
    free(uses.items);
    free(will_hit);
    free(next_uses);
    return misses;
}
