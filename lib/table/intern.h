/* The interner: a set of counted strings. A count of zero is final. Such a string is passed over, and the
 * same bytes get a new one. */
#ifndef CANON_LIB_INTERN_H
#define CANON_LIB_INTERN_H

#include <canon/intern.h>

#include "table/set.h"

/* What a lookup reads comes last, beside the bytes. */
struct canon_string {
    _Atomic canon_token shortcut_owner; /* these two are lib/cache's: see shortcut.h */
    _Atomic(struct entry *) shortcut;
    struct interner *interner;
    struct link link;
    struct object object;
    _Atomic uint64_t key_hash; /* lib/key's: not 0 once the bytes are known to encode a key */
    _Atomic size_t count;
    size_t size;
    char data[];
};

struct interner *interner_create(const struct heap *heap); /* NULL when out of memory */
void interner_trim(struct interner *interner, struct thread *thread);
bool interner_in_use(struct interner *interner); /* by a count or a reference; nobody else is calling it */
void interner_destroy(struct interner *interner);

static inline canon_bytes string_bytes(const canon_string *string)
{
    return (canon_bytes){string->data, string->size};
}

/* Adds a count unless there is none left. The caller keeps the memory alive, by a section or a reference. */
static inline bool string_try_retain(canon_string *string)
{
    /* Sequentially consistent, like every access to a count: pairs with canon_string_release(). */
    size_t count = atomic_load(&string->count);
    PAUSE(string_retaining);
    while (count != 0 && !atomic_compare_exchange_weak(&string->count, &count, count + 1)) {
    }
    return count != 0;
}

#endif
