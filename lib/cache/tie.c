#include "cache/tie.h"

#include "base/hash.h"

static bool tie_precedes(const struct tie *a, const struct tie *b)
{
    return a->key != b->key ? a->key < b->key : (uintptr_t)a < (uintptr_t)b;
}

static uint64_t priority_of(const struct tie *tie)
{
    return hash_finish(hash_finish((uintptr_t)tie));
}

static struct tie **child_towards(struct tie *parent, const struct tie *tie)
{
    return tie_precedes(tie, parent) ? &parent->left : &parent->right;
}

void tie_insert(struct tie **root, struct tie *tie, struct entry *entry)
{
    if (tie->entry)
        return;
    tie->entry = entry;
    struct tie **place = root;
    while (*place && priority_of(*place) > priority_of(tie))
        place = child_towards(*place, tie);

    /* What hung there is split into the ties before it and those after. */
    struct tie *rest = *place, **before = &tie->left, **after = &tie->right;
    *place = tie;
    while (rest) {
        if (tie_precedes(rest, tie)) {
            *before = rest;
            before = &rest->right;
            rest = rest->right;
        } else {
            *after = rest;
            after = &rest->left;
            rest = rest->left;
        }
    }
    *before = *after = NULL;
}

void tie_remove(struct tie **root, struct tie *tie)
{
    if (!tie->entry)
        return;
    tie->entry = NULL;
    struct tie **place = root;
    while (*place != tie)
        place = child_towards(*place, tie);

    /* Its two subtrees are merged in its place. */
    struct tie *before = tie->left, *after = tie->right;
    while (before && after) {
        if (priority_of(before) > priority_of(after)) {
            *place = before;
            place = &before->right;
            before = before->right;
        } else {
            *place = after;
            place = &after->left;
            after = after->left;
        }
    }
    *place = before ? before : after;
}

struct tie *tie_find(struct tie *root, uint64_t key)
{
    while (root && root->key != key)
        root = key < root->key ? root->left : root->right;
    return root;
}

struct tie *tie_first(struct tie *root)
{
    while (root && root->left)
        root = root->left;
    return root;
}
