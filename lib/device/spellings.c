/* Every access to `weight` is relaxed: only the amount matters. It is raised before a spelling is added and
 * lowered after its removal, so it is never too low. */
#include "device/spellings.h"

enum {
    BYTES_PER_WEIGHT = 128
};

static uint64_t weight_of(size_t size)
{
    return 1 + size / BYTES_PER_WEIGHT;
}

static void spelling_free(void *spellings, struct link *link)
{
    struct spelling *spelling = CONTAINER_OF(link, struct spelling, link);
    heap_free(((struct spellings *)spellings)->set.table.heap, spelling, sizeof *spelling + spelling->size);
}

static void free_forgotten(struct limbo *limbo, struct object *object)
{
    spelling_free(CONTAINER_OF(limbo, struct spellings, forgotten),
                  &CONTAINER_OF(object, struct spelling, object)->link);
}

canon_status spellings_init(struct spellings *spellings, const struct heap *heap, uint64_t max_weight)
{
    spellings->max_weight = max_weight;
    spellings->forgotten.free = free_forgotten;
    return set_init(&spellings->set, heap);
}

void spellings_trim(struct spellings *spellings, struct thread *thread)
{
    limbo_trim(&spellings->forgotten);
    table_trim(&spellings->set.table, thread);
}

void spellings_destroy(struct spellings *spellings)
{
    limbo_reclaim_all(&spellings->forgotten);
    set_destroy(&spellings->set, spelling_free, spellings);
}

/* Any number of threads may clear at once, so none waits for one that has stalled. */
static void clear(struct spellings *spellings, struct thread *thread)
{
    for (struct table_cursor cursor = {0}; !cursor.done;) {
        section_begin(thread);
        for (struct link *link = set_step(&spellings->set, &cursor); link; link = link_next(link)) {
            struct spelling *spelling = CONTAINER_OF(link, struct spelling, link);
            PAUSE(spelling_forgetting);
            if (!set_remove(&spellings->set, thread, link))
                continue;
            atomic_fetch_sub_explicit(&spellings->weight, weight_of(spelling->size), memory_order_relaxed);
            limbo_retire(&spellings->forgotten, &spelling->object, spelling->size);
        }
        section_end(thread);
    }
}

static void add(struct spellings *spellings, struct thread *thread, const struct spelling_query *query,
                const canon_device *device)
{
    size_t size = query->text.size;
    struct spelling *spelling = heap_alloc(spellings->set.table.heap, sizeof *spelling + size);
    if (!spelling)
        return;
    *spelling = (struct spelling){
        .link.hash = query->hash, .device = device, .size = (uint32_t)size, .dialect = query->dialect};
    if (size)
        memcpy(spelling->text, query->text.data, size);

    atomic_fetch_add_explicit(&spellings->weight, weight_of(size), memory_order_relaxed);
    PAUSE(spelling_adding);
    section_begin(thread);
    bool added =
        set_add(&spellings->set, thread, &spelling->link, spelling_matches, query) == &spelling->link;
    section_end(thread);
    if (!added) {
        atomic_fetch_sub_explicit(&spellings->weight, weight_of(size), memory_order_relaxed);
        spelling_free(spellings, &spelling->link);
    }
}

void spellings_remember(struct spellings *spellings, struct thread *thread,
                        const struct spelling_query *query, const canon_device *device)
{
    uint64_t weight = weight_of(query->text.size);
    if (weight > spellings->max_weight)
        return;
    if (atomic_load_explicit(&spellings->weight, memory_order_relaxed) > spellings->max_weight - weight)
        clear(spellings, thread);
    add(spellings, thread, query, device);
    limbo_reclaim_if_due(&spellings->forgotten, thread);
    table_reclaim_if_due(&spellings->set.table, thread);
}
