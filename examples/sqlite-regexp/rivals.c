#include "rivals.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lru.h"

struct cache {
    _Alignas(128) pthread_mutex_t mutex;
    struct lru lru;
};

/* The user data of one function of one connection. */
struct rival {
    struct matcher *matcher;
    struct cache *cache;
};

struct arguments {
    const char *pattern, *text;
    size_t pattern_size, text_size;
};

static atomic_uint_fast64_t compilations;

uint64_t rivals_compilations(void)
{
    return compilations;
}

static void *present(void *allocated)
{
    if (!allocated)
        errx(EXIT_FAILURE, "out of memory");
    return allocated;
}

static inline struct arguments read_arguments(sqlite3_value **values)
{
    struct arguments given;
    given.pattern = present((void *)sqlite3_value_text(values[0]));
    given.text = present((void *)sqlite3_value_text(values[1]));
    given.pattern_size = (size_t)sqlite3_value_bytes(values[0]);
    given.text_size = (size_t)sqlite3_value_bytes(values[1]);
    return given;
}

static pcre2_code *compile(const struct arguments *given)
{
    struct fault fault;
    pcre2_code *pattern = pattern_compile(given->pattern, given->pattern_size, &fault);
    if (!pattern)
        errx(EXIT_FAILURE, "%s", fault.message);
    compilations++;
    return pattern;
}

static inline void answer(sqlite3_context *call, const struct rival *rival, const pcre2_code *pattern,
                          const struct arguments *given)
{
    struct fault fault;
    int matches = matcher_search(rival->matcher, pattern, given->text, given->text_size, &fault);
    if (matches < 0)
        errx(EXIT_FAILURE, "%s", fault.message);
    sqlite3_result_int(call, matches);
}

static struct item *item_create(const struct arguments *given, uint64_t hash)
{
    struct item *item = present(malloc(sizeof *item + given->pattern_size));
    item->hash = hash;
    item->pattern = compile(given);
    atomic_init(&item->users, 1);
    item->size = given->pattern_size;
    memcpy(item->text, given->pattern, item->size);
    return item;
}

static void item_release(struct item *item)
{
    if (item && atomic_fetch_sub(&item->users, 1) == 1) {
        pcre2_code_free(item->pattern);
        free(item);
    }
}

static void free_pattern(void *pattern)
{
    pcre2_code_free(pattern);
}

static void in_statement(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct arguments given = read_arguments(values);
    pcre2_code *kept = sqlite3_get_auxdata(call, 0), *pattern = kept ? kept : compile(&given);
    answer(call, sqlite3_user_data(call), pattern, &given);
    if (!kept)
        sqlite3_set_auxdata(call, 0, pattern, free_pattern);
}

static inline void with_mutex(sqlite3_context *call, sqlite3_value **values, bool compiles_under_it)
{
    const struct rival *rival = sqlite3_user_data(call);
    struct cache *cache = rival->cache;
    struct arguments given = read_arguments(values);
    uint64_t hash = XXH3_64bits(given.pattern, given.pattern_size);
    struct item *unwanted = NULL;
    pthread_mutex_lock(&cache->mutex);
    struct item *item = lru_find(&cache->lru, hash, given.pattern, given.pattern_size);
    if (!item && compiles_under_it) {
        item = item_create(&given, hash);
        unwanted = lru_add(&cache->lru, item);
    } else if (!item) {
        pthread_mutex_unlock(&cache->mutex);
        struct item *made = item_create(&given, hash);
        pthread_mutex_lock(&cache->mutex);
        struct item *first = lru_find(&cache->lru, hash, given.pattern, given.pattern_size);
        item = first ? first : made;
        unwanted = first ? made : lru_add(&cache->lru, made);
    }
    item->users++;
    pthread_mutex_unlock(&cache->mutex);
    answer(call, rival, item->pattern, &given);
    item_release(item);
    item_release(unwanted);
}

static void shared_lru(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    with_mutex(call, values, false);
}

static void locking_lru(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    with_mutex(call, values, true);
}

static void own_lru(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const struct rival *rival = sqlite3_user_data(call);
    struct arguments given = read_arguments(values);
    uint64_t hash = XXH3_64bits(given.pattern, given.pattern_size);
    struct item *item = lru_find(&rival->cache->lru, hash, given.pattern, given.pattern_size),
                *evicted = NULL;
    if (!item) {
        item = item_create(&given, hash);
        evicted = lru_add(&rival->cache->lru, item);
    }
    answer(call, rival, item->pattern, &given);
    item_release(evicted);
}

static struct cache *cache_create(size_t room)
{
    struct cache *cache = present(aligned_alloc(_Alignof(struct cache), sizeof *cache));
    *cache = (struct cache){PTHREAD_MUTEX_INITIALIZER, {.room = room}};
    return cache;
}

static void add(sqlite3 *database, const char *name,
                void (*function)(sqlite3_context *, int, sqlite3_value **), struct cache *cache)
{
    struct rival *rival = present(malloc(sizeof *rival));
    *rival = (struct rival){present(matcher_create()), cache};
    if (sqlite3_create_function(database, name, 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, rival, function, NULL,
                                NULL) != SQLITE_OK)
        errx(EXIT_FAILURE, "%s", sqlite3_errmsg(database));
}

void rivals_add(sqlite3 *database, unsigned threads)
{
    static struct cache *shared, *locking;
    if (!shared) {
        shared = cache_create(MOST_PATTERNS);
        locking = cache_create(MOST_PATTERNS);
    }
    add(database, "in_statement", in_statement, NULL);
    add(database, "shared_lru", shared_lru, shared);
    add(database, "locking_lru", locking_lru, locking);
    add(database, "divided_lru", own_lru, cache_create(MOST_PATTERNS / threads));
    add(database, "private_lru", own_lru, cache_create(MOST_PATTERNS));
}
