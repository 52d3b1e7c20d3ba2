/* A lock-free set of objects that are found by their content.
 *
 * The table maps a 64-bit hash to a chain of the objects that have it, newest first: nearly always one. An
 * object joins at the head, by a swap that fails if another has joined since the chain was searched. It
 * leaves as in Harris's list: its `next` is marked, which fixes it, and then anyone may unlink it. Accesses
 * to `next` are sequentially consistent, like the table's, and pair in the same way.
 *
 * All calls but init, destroy and count are made inside a section. */
#ifndef CANON_LIB_SET_H
#define CANON_LIB_SET_H

#include "table/table.h"

enum {
    LINK_LEAVING = 1
};

struct link {
    _Atomic uintptr_t next;
    uint64_t hash;
};

struct set {
    struct table table;
    _Atomic size_t collisions; /* objects beyond the first of each chain */
};

/* `set` is zeroed memory. */
canon_status set_init(struct set *set, const struct heap *heap);

/* Whether the object is the one that is wanted. It may be asked about objects that are leaving. */
typedef bool set_match(struct link *link, const void *wanted);

static ALWAYS_INLINE uint64_t set_key(uint64_t hash)
{
    return (TESTING(constant_hash) ? 0 : hash) | (KEY_SEALED + 1);
}

static ALWAYS_INLINE struct link *set_chain(const struct set *set, uint64_t hash)
{
    return (struct link *)(uintptr_t)table_get_hashed(&set->table, set_key(hash),
                                                      hash_of_hash(set_key(hash)));
}

static ALWAYS_INLINE struct link *link_next(const struct link *link)
{
    return (struct link *)(atomic_load(&link->next) & ~(uintptr_t)LINK_LEAVING);
}

static ALWAYS_INLINE struct link *chain_find(struct link *link, set_match *match, const void *wanted)
{
    while (link && UNLIKELY(!match(link, wanted)))
        link = link_next(link);
    return link;
}

static ALWAYS_INLINE struct link *set_find(const struct set *set, uint64_t hash, set_match *match,
                                           const void *wanted)
{
    return chain_find(set_chain(set, hash), match, wanted);
}

/* Adds `link`, whose hash is set, unless `match` accepts a member; a NULL `match` accepts none. Returns the
 * member or `link`, or NULL if memory ran out. */
struct link *set_add(struct set *set, struct thread *thread, struct link *link, set_match *match,
                     const void *wanted);

/* Sees that `link` is unlinked; it cannot fail. Of all callers, one gets true, and may retire the object. */
bool set_remove(struct set *set, struct thread *thread, struct link *link);

/* One step of an iteration: a chain, or NULL. */
static inline struct link *set_step(const struct set *set, struct table_cursor *cursor)
{
    uint64_t key = 0;
    return (struct link *)(uintptr_t)table_step(&set->table, cursor, &key);
}

/* Exact when nobody is writing. */
size_t set_count(const struct set *set);

/* Frees the table, after handing each member to `free_member`. Nobody else is using the set. */
void set_destroy(struct set *set, void (*free_member)(void *user, struct link *link), void *user);

#endif
