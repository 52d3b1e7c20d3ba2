/* Entries in the order of a number, such as a token or a deadline. The tree is a treap (Seidel and Aragon,
 * 1996) whose priorities are hashes of addresses. Its nodes belong to the entries, so it never allocates. */
#ifndef CANON_LIB_TIE_H
#define CANON_LIB_TIE_H

#include <stdint.h>

struct tie {
    uint64_t key; /* need not be unique */
    struct tie *left, *right;
    struct entry *entry; /* NULL while it is in no tree */
};

/* Each does nothing if that is already so. */
void tie_insert(struct tie **root, struct tie *tie, struct entry *entry);
void tie_remove(struct tie **root, struct tie *tie);

/* Each gives NULL if there is none. */
struct tie *tie_find(struct tie *root, uint64_t key);
struct tie *tie_first(struct tie *root);

#endif
