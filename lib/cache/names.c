#include "cache/names.h"

#include "base/hash.h"

enum {
    BYTES_FOR_NAME = sizeof(uint64_t) + sizeof(canon_name_count) + 2
};

static canon_name_count *name_counts(const struct name_table *table)
{
    return (canon_name_count *)(void *)(table->hashes + table->capacity);
}

/* Where a name with this hash was last found. */
static uint8_t *name_guess(const struct name_table *table, uint64_t hash)
{
    return (uint8_t *)(name_counts(table) + table->capacity) + (hash & (2 * table->capacity - 1));
}

struct name_table name_table_create(const struct heap *heap, size_t capacity)
{
    struct name_table table = {capacity, heap_alloc(heap, capacity * BYTES_FOR_NAME)};
    if (table.hashes)
        memset(table.hashes, 0, capacity * BYTES_FOR_NAME);
    return table;
}

void name_table_free(const struct heap *heap, struct name_table table)
{
    heap_free(heap, table.hashes, table.capacity * BYTES_FOR_NAME);
}

void names_move_to(struct names *names, struct name_table *other)
{
    struct name_table old = names->table;
    if (!other->hashes || other->capacity <= old.capacity)
        return;
    names->table = *other;
    for (size_t i = 0; i < names->used; i++) {
        names->table.hashes[i] = old.hashes[i];
        name_counts(&names->table)[i] = name_counts(&old)[i];
    }
    *other = old;
}

/* `used` if it is not followed. */
static size_t find_name(const struct names *names, uint64_t hash)
{
    size_t at = names->used ? *name_guess(&names->table, hash) : 0;
    if (at < names->used && names->table.hashes[at] == hash)
        return at;
    for (at = 0; at < names->used && names->table.hashes[at] != hash;)
        at++;
    return at;
}

static uint64_t fewest_builds(const struct names *names)
{
    uint64_t fewest = UINT64_MAX;
    for (size_t i = 0; i < names->used; i++)
        fewest = least_of(fewest, name_counts(&names->table)[i].builds);
    return fewest;
}

/* Counts never fall, so each lap that ends proves that all are above `rarest_builds`. */
static size_t find_rarest(struct names *names)
{
    while (name_counts(&names->table)[names->rarest_at].builds > names->rarest_builds) {
        if (++names->rarest_at == names->used) {
            names->rarest_at = 0;
            names->rarest_builds = fewest_builds(names);
        }
    }
    return names->rarest_at;
}

static size_t follow_name(struct names *names, canon_bytes name, uint64_t hash)
{
    bool is_full = names->used == names->table.capacity;
    size_t at = is_full ? find_rarest(names) : names->used++;
    canon_name_count *count = &name_counts(&names->table)[at];
    uint64_t inherited = is_full ? count->builds : 0;
    *count = (canon_name_count){.builds = inherited, .overcount = inherited, .name_size = name.size};
    memcpy(count->name, name.data, least_of(name.size, sizeof count->name - 1));
    names->table.hashes[at] = hash;
    return at;
}

void names_count(struct names *names, canon_bytes name)
{
    if (!names->table.capacity)
        return;
    uint64_t hash = hash_bytes(name);
    size_t at = find_name(names, hash);
    if (at == names->used)
        at = follow_name(names, name, hash);
    *name_guess(&names->table, hash) = (uint8_t)at;
    name_counts(&names->table)[at].builds++;
}

/* The most that a name can have been built if the sketch does not follow it. */
static uint64_t unfollowed_builds(const struct names *names)
{
    for (size_t i = 0; i < names->used; i++)
        if (name_counts(&names->table)[i].overcount)
            return fewest_builds(names);
    return 0;
}

struct name_ranking {
    canon_name_count *names;
    size_t count, capacity;
};

/* After the others that have as many builds. */
static void rank_name(struct name_ranking *ranking, const canon_name_count *name)
{
    size_t at = ranking->count;
    for (; at > 0 && ranking->names[at - 1].builds < name->builds; at--)
        if (at < ranking->capacity)
            ranking->names[at] = ranking->names[at - 1];
    if (at < ranking->capacity)
        ranking->names[at] = *name;
    ranking->count = least_of(ranking->count + 1, ranking->capacity);
}

/* Ranks the name at `at` in the sketch `own` by its sum over all, unless an earlier sketch follows it too. */
static void rank_sum(struct name_ranking *ranking, const struct names *const *sketches,
                     const uint64_t *unfollowed, size_t count, size_t own, size_t at)
{
    canon_name_count sum = name_counts(&sketches[own]->table)[at];
    sum.builds = sum.overcount = 0;
    for (size_t i = 0; i < count; i++) {
        size_t found = find_name(sketches[i], sketches[own]->table.hashes[at]);
        bool is_followed = found < sketches[i]->used;
        if (is_followed && i < own)
            return;
        sum.builds += is_followed ? name_counts(&sketches[i]->table)[found].builds : unfollowed[i];
        sum.overcount += is_followed ? name_counts(&sketches[i]->table)[found].overcount : unfollowed[i];
    }
    rank_name(ranking, &sum);
}

size_t names_top(const struct names *const *sketches, size_t count, size_t capacity,
                 canon_name_count *out_names)
{
    struct name_ranking ranking = {out_names, 0, least_of(capacity, CANON_TOP_NAMES)};
    canon_name_count unnamed = {0};
    uint64_t unfollowed[MOST_SKETCHES];
    for (size_t i = 0; i < count; i++) {
        unnamed.builds += sketches[i]->unnamed_builds;
        unfollowed[i] = unfollowed_builds(sketches[i]);
    }
    if (unnamed.builds)
        rank_name(&ranking, &unnamed);
    for (size_t own = 0; own < count; own++)
        for (size_t at = 0; at < sketches[own]->used; at++)
            rank_sum(&ranking, sketches, unfollowed, count, own, at);
    return ranking.count;
}
