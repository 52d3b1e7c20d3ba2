#include "baselines/locked.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "baselines/flat.h"

struct table {
    _Alignas(128) pthread_mutex_t mutex;
    struct flat flat;
};

struct entry {
    struct entry *newer, *older; /* a ring, if the cache is bounded */
    _Atomic unsigned holders;    /* the table is one */
    bool ready;
    uintptr_t value;
    uint64_t hash;
    canon_key key;
    char bytes[];
};

static canon_context *context;
static size_t capacity;
static struct table spellings, merges, entries;
static pthread_cond_t built = PTHREAD_COND_INITIALIZER;
static struct entry *ring; /* its head, which is no entry */

void locked_open(canon_context *shared, size_t most)
{
    context = shared;
    capacity = most;
    struct table *tables[] = {&spellings, &merges, &entries};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        *tables[i] = (struct table){PTHREAD_MUTEX_INITIALIZER, flat_make(64)};
    ring = allocate(1, sizeof *ring);
    ring->newer = ring->older = ring;
}

static INLINE bool same_bytes(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

struct spelling {
    canon_bytes text;
    const canon_device *device;
};

static INLINE bool is_spelling(const void *item, const void *text)
{
    return same_bytes(((const struct spelling *)item)->text, *(const canon_bytes *)text);
}

const canon_device *locked_find_device(canon_bytes text)
{
    uint64_t hash = hash_text(text);
    pthread_mutex_lock(&spellings.mutex);
    struct cell *cell = flat_find(&spellings.flat, hash, is_spelling, &text);
    struct spelling *spelling = cell->item;
    if (!spelling) {
        spelling = allocate(1, sizeof *spelling + text.size);
        spelling->text =
            (canon_bytes){text.size ? memcpy(spelling + 1, text.data, text.size) : NULL, text.size};
        require(canon_device_parse(context, CANON_DIALECT_PYTHON, text, &spelling->device, NULL));
        flat_fill(&spellings.flat, cell, hash, spelling);
    }
    pthread_mutex_unlock(&spellings.mutex);
    return spelling->device;
}

struct merge {
    const canon_device *scope, *node, *merged;
};

static INLINE bool is_merge(const void *item, const void *wanted)
{
    const struct merge *a = item, *b = wanted;
    return a->scope == b->scope && a->node == b->node;
}

const canon_device *locked_merge(const canon_device *scope, const canon_device *node)
{
    struct merge wanted = {scope, node, NULL};
    uint64_t hash = hash_word((uintptr_t)scope * 31 + (uintptr_t)node);
    pthread_mutex_lock(&merges.mutex);
    struct cell *cell = flat_find(&merges.flat, hash, is_merge, &wanted);
    struct merge *merge = cell->item;
    if (!merge) {
        merge = memcpy(allocate(1, sizeof wanted), &wanted, sizeof wanted);
        require(canon_merger_apply(canon_device_merger(scope), node, &merge->merged));
        flat_fill(&merges.flat, cell, hash, merge);
    }
    pthread_mutex_unlock(&merges.mutex);
    return merge->merged;
}

static bool same_shape(canon_shape a, canon_shape b)
{
    int64_t i = 0;
    while (i < a.rank && i < b.rank && a.dims[i] == b.dims[i])
        i++;
    return a.rank == b.rank && i >= a.rank;
}

static bool same_tensor(const canon_tensor *a, const canon_tensor *b)
{
    bool same = a->dtype == b->dtype && a->string_count == b->string_count &&
                same_shape(a->shape, b->shape) && same_bytes(a->content, b->content);
    for (size_t i = 0; same && i < a->string_count; i++)
        same = same_bytes(a->strings[i], b->strings[i]);
    return same;
}

static bool same_attrs(const canon_attr *a, const canon_attr *b, size_t count);

static inline bool same_value(const canon_value *a, const canon_value *b)
{
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case CANON_KIND_UNSET:
        return true;
    case CANON_KIND_BOOL:
        return a->b == b->b;
    case CANON_KIND_FLOAT:
    case CANON_KIND_DTYPE:
        return a->dtype == b->dtype;
    case CANON_KIND_STRING:
    case CANON_KIND_PLACEHOLDER:
        return same_bytes(a->string, b->string);
    case CANON_KIND_SHAPE:
        return same_shape(a->shape, b->shape);
    case CANON_KIND_TENSOR:
        return same_tensor(a->tensor, b->tensor);
    case CANON_KIND_FUNC:
        return same_bytes(a->func->name, b->func->name) && a->func->attr_count == b->func->attr_count &&
               same_attrs(a->func->attrs, b->func->attrs, a->func->attr_count);
    case CANON_KIND_LIST:
        for (size_t i = 0; i < a->list.count && i < b->list.count; i++)
            if (!same_value(&a->list.items[i], &b->list.items[i]))
                return false;
        return a->list.count == b->list.count;
    default:
        return a->u == b->u;
    }
}

static bool same_attrs(const canon_attr *a, const canon_attr *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!same_bytes(a[i].name, b[i].name) || !same_value(&a[i].value, &b[i].value))
            return false;
    return true;
}

/* For keys with one hash that are written differently, which is rare. */
static bool same_encoding(const canon_key *a, const canon_key *b)
{
    canon_string *first = NULL, *second = NULL;
    require(canon_key_intern(context, a, &first, NULL));
    require(canon_key_intern(context, b, &second, NULL));
    canon_string_release(first);
    canon_string_release(second);
    return first == second;
}

/* The first caller's order of attrs is tried first. */
static INLINE bool has_key(const void *item, const void *wanted)
{
    const canon_key *a = &((const struct entry *)item)->key, *b = wanted;
    if (b->interned)
        return a->interned == b->interned;
    return (a->target.spec == b->target.spec && a->attr_count == b->attr_count &&
            same_bytes(a->name, b->name) && same_bytes(a->bytes, b->bytes) &&
            same_attrs(a->attrs, b->attrs, a->attr_count)) ||
           same_encoding(a, b);
}

static INLINE bool is_itself(const void *item, const void *wanted)
{
    return item == wanted;
}

static void leave_ring(struct entry *entry)
{
    entry->newer->older = entry->older;
    entry->older->newer = entry->newer;
}

static void join_ring(struct entry *entry)
{
    entry->newer = ring;
    entry->older = ring->older;
    ring->older->newer = entry;
    ring->older = entry;
}

static void release(struct entry *entry)
{
    /* Acquire and release: each holder's reads precede the free. */
    if (entry && atomic_fetch_sub_explicit(&entry->holders, 1, memory_order_acq_rel) == 1)
        free(entry);
}

/* Entered with the mutex, and left without it. */
static struct entry *build(struct lane *lane, struct cell *cell, const canon_key *key, uint64_t hash,
                           uintptr_t value)
{
    struct entry *entry = malloc(sizeof *entry + key->bytes.size), *evicted = NULL;
    if (!entry)
        die("out of memory");
    *entry = (struct entry){.holders = 2, .hash = hash, .key = *key};
    if (key->bytes.size)
        entry->key.bytes.data = memcpy(entry->bytes, key->bytes.data, key->bytes.size);
    flat_fill(&entries.flat, cell, hash, entry);
    pthread_mutex_unlock(&entries.mutex);

    lane->builds++;
    entry->value = value;

    pthread_mutex_lock(&entries.mutex);
    entry->ready = true;
    if (capacity)
        join_ring(entry);
    if (capacity && entries.flat.count > capacity) {
        evicted = ring->newer;
        leave_ring(evicted);
        flat_erase(&entries.flat, flat_find(&entries.flat, evicted->hash, is_itself, evicted));
    }
    pthread_mutex_unlock(&entries.mutex);
    pthread_cond_broadcast(&built);
    release(evicted);
    return entry;
}

uintptr_t locked_fetch(struct lane *lane, const canon_key *key, uint64_t hash, uintptr_t value)
{
    pthread_mutex_lock(&entries.mutex);
    struct cell *cell = flat_find(&entries.flat, hash, has_key, key);
    struct entry *entry = cell->item;
    if (entry) {
        /* Relaxed: the mutex orders it. */
        atomic_fetch_add_explicit(&entry->holders, 1, memory_order_relaxed);
        if (capacity && entry->ready) {
            leave_ring(entry);
            join_ring(entry);
        }
        while (!entry->ready)
            pthread_cond_wait(&built, &entries.mutex);
        pthread_mutex_unlock(&entries.mutex);
    } else {
        entry = build(lane, cell, key, hash, value);
    }
    uintptr_t found = entry->value; /* NOLINT(clang-analyzer-unix.Malloc): this call is a holder */
    release(entry);
    return found;
}
