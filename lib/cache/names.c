#include "cache/names.h"

#include <string.h>

/* Counts never fall, so each lap that ends proves that all are above `rarest_builds`. */
static size_t find_rarest(struct names *names)
{
    while (names->counts[names->rarest_at].builds > names->rarest_builds) {
        if (++names->rarest_at < NAMES_FOLLOWED)
            continue;
        names->rarest_at = 0;
        names->rarest_builds = UINT64_MAX;
        for (size_t i = 0; i < NAMES_FOLLOWED; i++)
            if (names->counts[i].builds < names->rarest_builds)
                names->rarest_builds = names->counts[i].builds;
    }
    return names->rarest_at;
}

static size_t follow(struct names *names, canon_bytes name, uint64_t hash)
{
    size_t at = names->used < NAMES_FOLLOWED ? names->used++ : find_rarest(names);
    canon_name_count *count = &names->counts[at];
    *count = (canon_name_count){.builds = count->builds, .overcount = count->builds, .name_size = name.size};
    if (name.size)
        memcpy(count->name, name.data, name.size < sizeof count->name ? name.size : sizeof count->name - 1);
    names->hashes[at] = hash;
    return at;
}

void names_count(struct names *names, canon_bytes name, uint64_t hash)
{
    size_t at = 0;
    while (at < names->used && names->hashes[at] != hash)
        at++;
    if (at == names->used)
        at = follow(names, name, hash);
    names->counts[at].builds++;
}

size_t names_top(const struct names *names, size_t capacity, canon_name_count *out_names)
{
    bool taken[NAMES_FOLLOWED] = {false};
    size_t written = 0;
    for (; written < capacity && written < CANON_TOP_NAMES && written < names->used; written++) {
        size_t most = NAMES_FOLLOWED;
        for (size_t i = 0; i < names->used; i++)
            if (!taken[i] && (most == NAMES_FOLLOWED || names->counts[i].builds > names->counts[most].builds))
                most = i;
        taken[most] = true;
        out_names[written] = names->counts[most];
    }
    return written;
}
