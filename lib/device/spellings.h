/* The memo from a text, in a dialect, to its spec. It is cleared when full. */
#ifndef CANON_LIB_SPELLINGS_H
#define CANON_LIB_SPELLINGS_H

#include <canon/device.h>

#include "base/hash.h"
#include "table/set.h"

struct spellings {
    struct set set;
    uint64_t max_weight;
    _Alignas(CACHE_LINE) _Atomic uint64_t weight; /* a long spelling weighs as much as several */
    struct limbo forgotten;
};

struct spelling_query {
    canon_bytes text;
    canon_dialect dialect;
    uint64_t hash;
};

/* What a lookup reads comes last, beside the text. */
struct spelling {
    struct object object;
    struct link link;
    const canon_device *device;
    uint32_t size;
    canon_dialect dialect;
    char text[];
};

/* `spellings` is zeroed memory, which may be destroyed whether or not this was called or succeeded. */
canon_status spellings_init(struct spellings *spellings, const struct heap *heap, uint64_t max_weight);
void spellings_trim(struct spellings *spellings, struct thread *thread);
void spellings_destroy(struct spellings *spellings);

/* Does nothing if memory runs out. The text has been parsed, so it is within CANON_DEVICE_MAX_TEXT. */
void spellings_remember(struct spellings *spellings, struct thread *thread,
                        const struct spelling_query *query, const canon_device *device);

static ALWAYS_INLINE struct spelling_query spelling_query(canon_dialect dialect, canon_bytes text)
{
    return (struct spelling_query){text, dialect, hash_bytes(text) + dialect};
}

static ALWAYS_INLINE bool spelling_matches(struct link *link, const void *wanted)
{
    const struct spelling *spelling = CONTAINER_OF(link, struct spelling, link);
    const struct spelling_query *query = wanted;
    return spelling->dialect == query->dialect &&
           bytes_equal((canon_bytes){spelling->text, spelling->size}, query->text);
}

static ALWAYS_INLINE const canon_device *
spellings_find(const struct spellings *spellings, struct thread *thread, const struct spelling_query *query)
{
    section_begin(thread);
    struct link *link = set_find(&spellings->set, query->hash, spelling_matches, query);
    const canon_device *device = LIKELY(link) ? CONTAINER_OF(link, struct spelling, link)->device : NULL;
    section_end(thread);
    return device;
}

#endif
