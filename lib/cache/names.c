#include "cache/names.h"

#include "base/hash.h"

enum {
    NAMES_FOLLOWED = 256,
    BYTES_EACH = sizeof(uint64_t) + sizeof(canon_name_count)
};

static canon_name_count *counts_of(const struct names *names)
{
    return (canon_name_count *)(void *)(names->hashes + names->capacity);
}

void names_free(struct names *names, const struct heap *heap)
{
    heap_free(heap, names->hashes, names->capacity * BYTES_EACH);
}

/* Lets go of the lock meanwhile. False if memory ran out. */
static bool grow(struct names *names, const struct heap *heap)
{
    struct names spare = {.capacity = names->capacity ? 4 * names->capacity : 4};
    lock_release(&names->lock);
    spare.hashes = heap_alloc(heap, spare.capacity * BYTES_EACH);
    bool allocated = spare.hashes;
    lock_acquire(&names->lock);
    if (allocated && spare.capacity > names->capacity) {
        struct names old = {.capacity = names->capacity, .hashes = names->hashes};
        names->capacity = spare.capacity;
        names->hashes = spare.hashes;
        for (size_t i = 0; i < names->used; i++) {
            names->hashes[i] = old.hashes[i];
            counts_of(names)[i] = counts_of(&old)[i];
        }
        spare.capacity = old.capacity;
        spare.hashes = old.hashes;
    }
    lock_release(&names->lock);
    names_free(&spare, heap);
    lock_acquire(&names->lock);
    return allocated;
}

/* Counts never fall, so each lap that ends proves that all are above `rarest_builds`. */
static size_t find_rarest(struct names *names)
{
    const canon_name_count *counts = counts_of(names);
    while (counts[names->rarest_at].builds > names->rarest_builds) {
        if (++names->rarest_at < names->used)
            continue;
        names->rarest_at = 0;
        names->rarest_builds = UINT64_MAX;
        for (size_t i = 0; i < names->used; i++)
            names->rarest_builds = least_of(names->rarest_builds, counts[i].builds);
    }
    return names->rarest_at;
}

static size_t follow(struct names *names, canon_bytes name, uint64_t hash)
{
    bool is_full = names->used == names->capacity;
    size_t at = is_full ? find_rarest(names) : names->used++;
    canon_name_count *count = &counts_of(names)[at];
    uint64_t inherited = is_full ? count->builds : 0;
    *count = (canon_name_count){.builds = inherited, .overcount = inherited, .name_size = name.size};
    memcpy(count->name, name.data, least_of(name.size, sizeof count->name - 1));
    names->hashes[at] = hash;
    return at;
}

void names_count(struct names *names, const struct heap *heap, canon_bytes name)
{
    uint64_t hash = hash_bytes(name);
    lock_acquire(&names->lock);
    while (names->used == names->capacity && names->capacity < NAMES_FOLLOWED && grow(names, heap)) {
    }
    size_t at = 0;
    while (at < names->used && names->hashes[at] != hash)
        at++;
    if (names->capacity)
        counts_of(names)[at < names->used ? at : follow(names, name, hash)].builds++;
    lock_release(&names->lock);
}

size_t names_top(struct names *names, uint64_t unnamed_builds, size_t capacity, canon_name_count *out_names)
{
    bool taken[NAMES_FOLLOWED] = {false};
    size_t written = 0;
    lock_acquire(&names->lock);
    for (; written < capacity && written < CANON_TOP_NAMES; written++) {
        canon_name_count most = {.builds = unnamed_builds};
        size_t most_at = NAMES_FOLLOWED;
        for (size_t i = 0; i < names->used; i++)
            if (!taken[i] && counts_of(names)[i].builds > most.builds)
                most = counts_of(names)[most_at = i];
        if (!most.builds)
            break;
        if (most_at < NAMES_FOLLOWED)
            taken[most_at] = true;
        else
            unnamed_builds = 0;
        out_names[written] = most;
    }
    lock_release(&names->lock);
    return written;
}
