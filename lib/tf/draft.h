/* An output is built beside its destination under a hidden name, and then renamed.
 *
 *     .canon-ID.lock      is locked for as long as its writer lives; made first, and removed last
 *     .canon-ID.partial   the output, or after the rename what it replaced
 *     .canon-ID.old       something that has made way, and is put back if the rename fails */
#ifndef CANON_TF_DRAFT_H
#define CANON_TF_DRAFT_H

#include "files.h"

/* What is to be written. */
struct output {
    const char *path;
    const struct source *source;
    canon_bytes content;
    canon_tf_write_options options;
};

struct draft {
    const struct output *output;
    const char *target;        /* the real path that it is to have */
    const char *partial, *old; /* neither exists yet */
};

/* Removes what killed writers left beside `target`, and calls `build`, which makes `partial` and renames it.
 * Then syncs the folder. Whether `build` fails or not, nothing is left under the name `partial`. */
void draft_run(struct job *job, const struct output *output, const char *target,
               void (*build)(struct job *job, const struct draft *draft));

/* Whether `path` is a draft's, and holds nothing that anybody could miss. */
bool draft_is_disposable(const char *path);

/* These return an errno value, or 0. It is ECANCELED once the host wants the write to stop. */
int draft_poll(const struct output *output);
int draft_write_all(const struct output *output, int file, canon_bytes bytes);
int draft_create_file(const struct output *output, const char *path, mode_t mode);

/* Gives `fresh` the user, group and permissions of `old`, which it is to replace. */
void draft_keep_access(struct job *job, const struct output *output, const char *old, const char *fresh);

#endif
