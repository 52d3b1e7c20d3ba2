/* The layer that keeps one file for each entry. files.h has the layout, and tally.h the locks. */
#ifndef CANON_LIB_STORE_FOLDER_H
#define CANON_LIB_STORE_FOLDER_H

#include <limits.h>

#include "layer.h"
#include "tally.h"
#include "trust.h"

enum {
    RECENT_USES = 4096
};

struct folder {
    const canon_allocator *allocator;
    uint64_t max_bytes; /* 0 to keep to the bound that the folder has recorded */
    uint64_t timeout_ns;
    bool read_only, shared, is_default, is_in_home;

    struct descriptor root; /* the folder as last found */
    /* None of these publishes other memory. */
    _Atomic uint64_t root_period; /* in which `root` was found and trusted; or 0 */
    _Atomic uint64_t changes, saves;
    _Atomic uint64_t last_sharing; /* the mode, and above it the group */
    trusted_group trusted_group;
    _Atomic uint32_t recent_uses[RECENT_USES];

    canon_error pathless; /* why `path` is empty, if it is */
    char path[PATH_MAX];
};

struct folder_root {
    int fd; /* for the caller to close */
    struct sharing sharing;
};

/* Opens the folder by its path, since it may have been deleted or replaced. Without `create`, a missing one
 * gives CANON_NOT_FOUND. */
canon_status folder_open_root(struct folder *folder, bool create, struct folder_root *out,
                              canon_error *error);

/* Opens the lock file, and makes it and the folder if need be. On CANON_OK the caller closes it. */
canon_status folder_open_tally(struct folder *folder, struct tally *out, canon_error *error);
void folder_close_tally(struct tally *tally);

canon_status folder_save(void *self, const struct layer_entry *entry, canon_error *error);

#endif
