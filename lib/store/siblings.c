#include "siblings.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "evict.h"
#include "place.h"

enum {
    EMPTY_FOLDER_BLOCKS = 2, /* itself and its lock file */
    MOST_FOLDERS_AT_ONCE = 16
};

struct siblings {
    uint64_t blocks, largest_bound;
    char oldest[PLACE_ID_DIGITS + 1]; /* empty if there is none */
    uint64_t oldest_ns;
};

/* On success the caller closes both the tally and its root. */
static bool open_sibling(int parent, const char *name, struct tally *out)
{
    int root = SYS(openat(parent, name, O_RDONLY | O_DIRECTORY | OPEN_SAFELY));
    if (root >= 0 && !tally_open(out, root, (struct sharing){0}, false)) {
        close(root);
        return false;
    }
    return root >= 0;
}

static void add_sibling(int parent, const char *name, struct siblings *siblings)
{
    struct tally tally;
    if (!open_sibling(parent, name, &tally))
        return;
    struct stat lock;
    uint64_t figures[FIGURE_COUNT];
    if (SYS(fstat(tally.file.fd, &lock)) == 0 && tally_read(&tally, figures)) {
        siblings->blocks += EMPTY_FOLDER_BLOCKS + tally_total(figures);
        if (tally_bound(figures) > siblings->largest_bound)
            siblings->largest_bound = tally_bound(figures);
        if (!siblings->oldest[0] || file_used_ns(&lock) < siblings->oldest_ns) {
            memcpy(siblings->oldest, name, sizeof siblings->oldest);
            siblings->oldest_ns = file_used_ns(&lock);
        }
    }
    tally_close(&tally);
    close(tally.root);
}

static struct siblings list_siblings(DIR *parent, const char *own_name)
{
    struct siblings siblings = {0};
    rewinddir(parent);
    for (const struct dirent *each = NULL; (each = readdir(parent));) {
        const char *name = each->d_name;
        if (strspn(name, HEX_DIGITS) == PLACE_ID_DIGITS && !name[PLACE_ID_DIGITS] &&
            strcmp(name, own_name) != 0)
            add_sibling(dirfd(parent), name, &siblings);
    }
    return siblings;
}

/* Returns the blocks that it has freed. */
static uint64_t evict_from_sibling(int parent, const char *name, const canon_allocator *allocator,
                                   uint64_t blocks)
{
    struct tally tally;
    if (!open_sibling(parent, name, &tally))
        return 0;
    canon_error unused;
    uint64_t figures[FIGURE_COUNT];
    tally_read(&tally, figures);
    uint64_t before = tally_total(figures);
    if (blocks < before)
        evict_blocks(&tally, allocator, blocks, &unused);
    else
        evict_to_bound(&tally, allocator, 0, true, &unused);
    bool is_read = tally_read(&tally, figures);
    uint64_t after = tally_total(figures), freed = after < before ? before - after : 0;
    if (is_read && after == 0 && SYS(unlinkat(tally.root, LOCK_FILE, 0)) == 0) {
        (void)SYS(unlinkat(parent, name, AT_REMOVEDIR));
        freed += EMPTY_FOLDER_BLOCKS;
    }
    tally_close(&tally);
    close(tally.root);
    return freed;
}

/* Frees `blocks`, or what is over the bound if that is more. */
static void evict_from_siblings(const char *path, const canon_allocator *allocator, uint64_t blocks)
{
    char above[PATH_MAX];
    const char *own_name = strrchr(path, '/') + 1;
    snprintf(above, sizeof above, "%.*s", (int)(own_name - path), path);
    DIR *parent = opendir(above);
    if (!parent)
        return;
    for (int round = 0; round < MOST_FOLDERS_AT_ONCE; round++) {
        struct siblings siblings = list_siblings(parent, own_name);
        /* One folder alone is within its bound, which does not count the folder itself. */
        uint64_t allowed = siblings.largest_bound + EMPTY_FOLDER_BLOCKS;
        if (siblings.blocks > allowed && siblings.blocks - allowed > blocks)
            blocks = siblings.blocks - allowed;
        uint64_t freed = blocks && siblings.oldest[0]
                             ? evict_from_sibling(dirfd(parent), siblings.oldest, allocator, blocks)
                             : 0;
        if (freed == 0 || freed >= blocks)
            break;
        blocks -= freed;
    }
    closedir(parent);
}

void siblings_keep_bound(const char *path, const canon_allocator *allocator)
{
    evict_from_siblings(path, allocator, 0);
}

void siblings_free_blocks(const char *path, const canon_allocator *allocator, uint64_t blocks)
{
    evict_from_siblings(path, allocator, blocks);
}
