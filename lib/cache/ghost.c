#include "cache/ghost.h"

size_t ghosts_count_for(size_t entries)
{
    size_t count = FEWEST_GHOSTS;
    while (count < 2 * entries)
        count *= 2;
    return count;
}

struct ghost *ghost_cells_create(const struct heap *heap, size_t count)
{
    return heap_alloc_lines(heap, count * sizeof(struct ghost));
}

void ghost_cells_free(const struct heap *heap, struct ghosts ghosts)
{
    heap_free_lines(heap, ghosts.cells, ghosts.count * sizeof(struct ghost));
}

void ghosts_move_to(struct ghosts *ghosts, struct ghosts *other)
{
    struct ghosts old = *ghosts;
    ghosts->cells = other->cells;
    ghosts->count = other->count;
    for (size_t i = old.count; i-- > 0;) /* in each bucket, the oldest first */
        if (old.cells[i].tag)
            ghosts_put(ghosts, old.cells[i]);
    *other = old;
}

void ghosts_replace(struct ghosts *ghosts, uint64_t hash, struct ghost ghost)
{
    struct ghost *earlier = ghosts_find(ghosts, hash);
    if (earlier)
        *earlier = ghost;
    else
        ghosts_put(ghosts, ghost);
    ghosts->are_used = true;
}
