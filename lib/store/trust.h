/* Whose folders are believed, and who may use those that the store makes. Entries are usually code. */
#ifndef CANON_LIB_STORE_TRUST_H
#define CANON_LIB_STORE_TRUST_H

#include <stdatomic.h>

#include "files.h"

/* The user and the group that were last found to be alone together, since that search is slow. 0 for none. It
 * publishes no other memory. */
typedef _Atomic uint64_t trusted_group;

/* CANON_OK if only the user and root can write to the open folder, of which `status` is the fstat(). */
canon_status trust_check(int folder, const struct stat *status, trusted_group *memory, canon_error *error);

static inline struct sharing sharing_of(const struct stat *folder)
{
    return (struct sharing){(folder->st_mode & (S_ISGID | 0777)) | S_IRWXU, folder->st_gid};
}

struct folder_plan {
    const char *path; /* absolute */
    bool is_in_home, is_shared;
    struct sharing before; /* what a shared folder had before it was deleted; or none */
};

/* Makes the folder and those above it. They are private, but a shared one is opened to those who had it
 * before, or else to those who share the folder above. */
canon_status trust_make_folder(const struct folder_plan *plan, canon_error *error);

/* What would stop trust_make_folder(). It changes nothing. */
canon_status trust_check_making(const struct folder_plan *plan, canon_error *error);

#endif
