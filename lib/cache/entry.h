/* An entry: one key, and one attempt to give it a value. With a key of 48 bytes it is two cache lines, and a
 * hit reads only the second.
 *
 *     BUILDING --> READY, EXPIRING or FAILED --> GONE
 *        |            ^       |                   ^
 *        |            |       v                   |
 *        +----------> EVICTED --------------------+
 *
 * Any state can go straight to GONE, which is final. States change under the lock of the key's shard. */
#ifndef CANON_LIB_ENTRY_H
#define CANON_LIB_ENTRY_H

#include <canon/cache.h>

#include "key/key.h"

enum entry_state {
    ENTRY_BUILDING,
    ENTRY_READY,    /* these three are in a queue, and count towards the bounds */
    ENTRY_EXPIRING, /* ready until `expires_ns` */
    ENTRY_FAILED,   /* its value is a `struct failure` */
    ENTRY_EVICTED,  /* dropped, but a lookup takes it back for as long as it is held */
    ENTRY_GONE
};

enum {
    MAX_HITS = 3,
    LONGEST_BARE_KEY = 128,
    /* An entry's share of the table, of that table's successor during a move, and of the ghosts. */
    ENTRY_OVERHEAD = 160
};

struct failure {
    canon_status status;
    canon_error error;
};

/* A key's form is one of these, plus the size of what a hit compares. That comes first in the entry, so its
 * lines can all be fetched at once. */
#define KEY_BARE 0                      /* it has only a few bytes, which are stored as they are */
#define KEY_HINTED (UINT32_C(1) << 16)  /* a hint, and then the encoding */
#define KEY_ENCODED (UINT32_C(1) << 31) /* the encoding alone */

struct encoded_key {
    _Atomic(canon_string *) interned; /* see shortcut.h */
    uint32_t size;                    /* of the encoding */
    char data[];
};

struct entry {
    struct link link;
    union {
        canon_claim *claim;  /* while BUILDING */
        struct entry *newer; /* in its queue, where `object.next` is the older */
    };
    union {
        unsigned generation; /* while BUILDING: the fork_generation() of its claim */
        uint64_t bytes;      /* charged to the bounds; 0 if it never had a value */
    };
    uint64_t expires_ns; /* 0 for never */
    canon_owner *owner;
    struct object object;

    _Atomic uint8_t state;
    _Atomic uint8_t hits;                        /* saturating and relaxed: a hint for eviction */
    unsigned queue : 2, laps : 5, laps_left : 5; /* policy.c's */
    unsigned cause : 3, is_failure : 1;
    uint32_t key_form;
    char key[]; /* the bare bytes, or a `struct encoded_key` */
};

#ifndef CANON_CHECKS
_Static_assert(offsetof(struct entry, object.value) == CACHE_LINE && offsetof(struct entry, key) == 80,
               "the value, the state and 48 bytes of key share a cache line");
#endif

/* A key in the form in which an entry stores it. */
struct stored_key {
    uint32_t form;
    canon_bytes bytes, hint;
    uint64_t hash;
};

static ALWAYS_INLINE struct entry *entry_of(struct link *link)
{
    return CONTAINER_OF(link, struct entry, link);
}

static ALWAYS_INLINE struct entry *entry_of_object(struct object *object)
{
    return CONTAINER_OF(object, struct entry, object);
}

static ALWAYS_INLINE enum entry_state entry_state(const struct entry *entry)
{
    /* Acquire: pairs with entry_set_state(), which publishes the value. */
    return (enum entry_state)atomic_load_explicit(&entry->state, memory_order_acquire);
}

static inline bool state_is_queued(enum entry_state state)
{
    return state >= ENTRY_READY && state <= ENTRY_FAILED;
}

static inline void entry_set_state(struct entry *entry, enum entry_state state)
{
    ASSERT(state != ENTRY_BUILDING && state != entry_state(entry) && entry_state(entry) != ENTRY_GONE);
    ASSERT(!state_is_queued(state) || !state_is_queued(entry_state(entry)));
    atomic_store_explicit(&entry->state, (uint8_t)state, memory_order_release);
}

static ALWAYS_INLINE void entry_mark_hit(struct entry *entry)
{
    uint8_t hits = atomic_load_explicit(&entry->hits, memory_order_relaxed);
    if (UNLIKELY(hits < MAX_HITS))
        atomic_store_explicit(&entry->hits, (uint8_t)(hits + 1), memory_order_relaxed);
}

static ALWAYS_INLINE bool entry_is_bare(const struct entry *entry)
{
    return entry->key_form < KEY_HINTED;
}

static ALWAYS_INLINE struct encoded_key *entry_encoded(const struct entry *entry)
{
    return (struct encoded_key *)(uintptr_t)entry->key;
}

/* For an entry that is not bare. */
static ALWAYS_INLINE canon_bytes entry_encoding(const struct entry *entry)
{
    const struct encoded_key *key = entry_encoded(entry);
    if (LIKELY(entry->key_form >= KEY_ENCODED))
        return (canon_bytes){key->data, key->size};
    return (canon_bytes){key->data + (entry->key_form - KEY_HINTED), key->size};
}

/* The bare bytes, or the encoding. */
static inline canon_bytes entry_key_bytes(const struct entry *entry)
{
    return entry_is_bare(entry) ? (canon_bytes){entry->key, entry->key_form} : entry_encoding(entry);
}

static ALWAYS_INLINE bool bytes_are_bare_key(canon_bytes bytes)
{
    return bytes.data && bytes.size - 1 < LONGEST_BARE_KEY;
}

static inline struct stored_key stored_key_from_bare(canon_bytes bytes, uint64_t hash)
{
    return (struct stored_key){.form = KEY_BARE + (uint32_t)bytes.size, .bytes = bytes, .hash = hash};
}

struct stored_key stored_key_from_encoding(canon_bytes encoding, canon_bytes hint, uint64_t hash);

struct entry *entry_create(const struct heap *heap, const struct stored_key *key); /* or NULL */
void entry_free(const struct heap *heap, struct entry *entry);

static inline size_t entry_allocation(const struct entry *entry)
{
    canon_bytes last = entry_key_bytes(entry);
    return (size_t)(last.data + last.size - (const char *)entry);
}

/* The interned key on which the entry has a count, or NULL. */
static inline canon_string *entry_interned(const struct entry *entry)
{
    /* Relaxed: it is written under the lock, which orders it for those who use the string. */
    canon_string *string = entry_is_bare(entry)
                               ? NULL
                               : atomic_load_explicit(&entry_encoded(entry)->interned, memory_order_relaxed);
    return (const void *)string == entry ? NULL : string;
}

/* What it is charged beside its value. */
static inline uint64_t entry_own_bytes(const struct entry *entry)
{
    const canon_string *interned = entry_interned(entry);
    return ENTRY_OVERHEAD + entry_allocation(entry) + (interned ? string_charge(interned) : 0);
}

bool entry_has_key(const struct entry *entry, const struct stored_key *key);
canon_bytes entry_name(const struct entry *entry);
canon_status entry_copy_key(canon_context *context, const struct entry *entry, canon_key **out_key);

#endif
