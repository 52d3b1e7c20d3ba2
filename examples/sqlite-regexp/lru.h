/* The cache that one would write by hand: a chained hash table and a list. It takes no lock itself. */
#ifndef REGEXP_LRU_H
#define REGEXP_LRU_H

#include <stdatomic.h>
#include <stdint.h>

#include "pattern.h"

struct item {
    struct item *next, *newer, *older;
    uint64_t hash;
    pcre2_code *pattern;
    atomic_uint users; /* the cache is one; only a shared cache counts others */
    size_t size;
    char text[];
};

struct lru {
    struct item *buckets[4 * MOST_PATTERNS];
    struct item *newest, *oldest;
    size_t count, room;
};

/* Makes the item the newest. NULL if there is none. */
struct item *lru_find(struct lru *lru, uint64_t hash, const char *text, size_t size);

/* Returns the item that had to go, or NULL. */
struct item *lru_add(struct lru *lru, struct item *item);

#endif
