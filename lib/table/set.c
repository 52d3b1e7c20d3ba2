#include "table/set.h"

canon_status set_init(struct set *set, const struct heap *heap)
{
    set->table.keys_are_hashes = true;
    return table_init(&set->table, heap);
}

struct link *set_add(struct set *set, struct thread *thread, struct link *link, set_match *match,
                     const void *wanted)
{
    uint64_t head = TABLE_ABSENT; /* nearly always right, and otherwise the swap corrects it */
    canon_status status = CANON_CONFLICT;
    while (status == CANON_CONFLICT) {
        struct link *member = match ? chain_find((struct link *)(uintptr_t)head, match, wanted) : NULL;
        if (member)
            return member;
        /* Relaxed: the swap publishes it. */
        atomic_store_explicit(&link->next, (uintptr_t)head, memory_order_relaxed);
        PAUSE(set_adding);
        status = table_swap(&set->table, thread, set_key(link->hash), &head, (uintptr_t)link);
    }
    if (status != CANON_OK)
        return NULL;
    if (head != TABLE_ABSENT)
        atomic_fetch_add_explicit(&set->collisions, 1, memory_order_relaxed);
    return link;
}

/* Unlinks all that are leaving the chain of `hash`. Returns false if the chain changed under it. */
static bool unlink_leavers(struct set *set, struct thread *thread, uint64_t hash)
{
    struct link *previous = NULL;
    for (struct link *link = set_chain(set, hash), *next = NULL; link; link = next) {
        uintptr_t marked_next = atomic_load(&link->next);
        next = (struct link *)(marked_next & ~(uintptr_t)LINK_LEAVING);
        if (!(marked_next & LINK_LEAVING)) {
            previous = link;
            continue;
        }
        uintptr_t expected = (uintptr_t)link;
        uint64_t head = expected;
        PAUSE(set_unlinking);
        if (previous ? !atomic_compare_exchange_strong(&previous->next, &expected, (uintptr_t)next)
                     : table_swap(&set->table, thread, set_key(hash), &head, (uintptr_t)next) != CANON_OK)
            return false;
        if (previous || next)
            atomic_fetch_sub_explicit(&set->collisions, 1, memory_order_relaxed);
    }
    return true;
}

bool set_remove(struct set *set, struct thread *thread, struct link *link)
{
    uintptr_t next = atomic_fetch_or(&link->next, LINK_LEAVING);
    PAUSE(set_marked);
    uint64_t head = (uintptr_t)link; /* nearly always it is the whole chain */
    if (next || table_swap(&set->table, thread, set_key(link->hash), &head, TABLE_ABSENT) != CANON_OK)
        while (!unlink_leavers(set, thread, link->hash)) {
        }
    return !(next & LINK_LEAVING);
}

size_t set_count(const struct set *set)
{
    size_t count = table_count(&set->table) + atomic_load_explicit(&set->collisions, memory_order_relaxed);
    /* An unlink can be counted before the addition that it undoes. */
    return count > SIZE_MAX / 2 ? 0 : count;
}

void set_destroy(struct set *set, void (*free_member)(void *user, struct link *link), void *user)
{
    /* A set whose table could not be made has no array. */
    for (struct table_cursor cursor = {0, !atomic_load(&set->table.current)}; !cursor.done;)
        for (struct link *link = set_step(set, &cursor), *next = NULL; link; link = next) {
            next = link_next(link);
            free_member(user, link);
        }
    table_destroy(&set->table);
}
