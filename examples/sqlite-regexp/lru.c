#include "lru.h"

#include <string.h>

static struct item **bucket_of(struct lru *lru, uint64_t hash)
{
    return &lru->buckets[hash % (sizeof lru->buckets / sizeof lru->buckets[0])];
}

static void take_out(struct lru *lru, struct item *item)
{
    *(item->newer ? &item->newer->older : &lru->newest) = item->older;
    *(item->older ? &item->older->newer : &lru->oldest) = item->newer;
}

static void make_newest(struct lru *lru, struct item *item)
{
    item->newer = NULL;
    item->older = lru->newest;
    *(lru->newest ? &lru->newest->newer : &lru->oldest) = item;
    lru->newest = item;
}

struct item *lru_find(struct lru *lru, uint64_t hash, const char *text, size_t size)
{
    for (struct item *item = *bucket_of(lru, hash); item; item = item->next) {
        if (item->hash == hash && item->size == size && memcmp(item->text, text, size) == 0) {
            take_out(lru, item);
            make_newest(lru, item);
            return item;
        }
    }
    return NULL;
}

struct item *lru_add(struct lru *lru, struct item *item)
{
    item->next = *bucket_of(lru, item->hash);
    *bucket_of(lru, item->hash) = item;
    make_newest(lru, item);
    if (lru->count < lru->room) {
        lru->count++;
        return NULL;
    }
    struct item *evicted = lru->oldest;
    take_out(lru, evicted);
    struct item **link = bucket_of(lru, evicted->hash);
    while (*link != evicted)
        link = &(*link)->next;
    *link = evicted->next;
    return evicted;
}
