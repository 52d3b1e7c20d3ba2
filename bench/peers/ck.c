/* Concurrency Kit's ck_hs, which has one writer at a time: so writers take a lock, and ck_epoch guards
 * readers. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <ck_epoch.h>
#include <ck_hs.h>

#include "loops.h"

enum {
    MOST_LANES = 256,
    RETIRES_PER_POLL = 256,
    FIRST_CAPACITY = 64,
    BLOCK_HEAD = 64
};

struct item {
    union {
        ck_epoch_entry_t retired;
        canon_bytes text;
    };
    canon_string *key;
    void *value;
};

static ck_hs_t set;
static _Alignas(128) ck_epoch_t epoch;
static ck_epoch_record_t readers[MOST_LANES], writer;
static _Alignas(128) pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static bool by_text;

static void free_retired(ck_epoch_entry_t *retired)
{
    free(retired);
}

/* Under the lock. */
static void retire(void *memory)
{
    ck_epoch_call(&writer, memory, free_retired);
    if (writer.n_pending % RETIRES_PER_POLL == 0)
        ck_epoch_poll(&writer);
}

static void *allocate_block(size_t size)
{
    char *block = malloc(BLOCK_HEAD + size);
    return block ? block + BLOCK_HEAD : NULL;
}

static void free_block(void *memory, size_t size, bool defer)
{
    (void)size;
    (defer ? retire : free)((char *)memory - BLOCK_HEAD);
    ck_epoch_poll(&writer);
}

static unsigned long hash_item(const void *object, unsigned long seed)
{
    const struct item *item = object;
    (void)seed;
    return by_text ? hash_text(item->text) : hash_word((uintptr_t)item->key);
}

static bool same_key(const void *a, const void *b)
{
    return ((const struct item *)a)->key == ((const struct item *)b)->key;
}

static bool same_text(const void *first, const void *second)
{
    canon_bytes a = ((const struct item *)first)->text, b = ((const struct item *)second)->text;
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static INLINE void *look_up(struct lane *lane, uint64_t hash, const struct item *wanted)
{
    ck_epoch_begin(&readers[lane->index], NULL);
    const struct item *item = ck_hs_get(&set, hash, wanted);
    void *value = item ? item->value : NULL;
    ck_epoch_end(&readers[lane->index], NULL);
    return value;
}

static INLINE void *get(struct lane *lane, canon_string *key)
{
    return look_up(lane, hash_word((uintptr_t)key), &(struct item){.key = key});
}

static INLINE void *find(struct lane *lane, canon_bytes text)
{
    return look_up(lane, hash_text(text), &(struct item){.text = text});
}

static INLINE bool insert(struct lane *lane, canon_string *key)
{
    (void)lane;
    struct item *item = malloc(sizeof *item);
    if (!item)
        abort();
    *item =
        (struct item){.text = by_text ? canon_string_bytes(key) : (canon_bytes){0}, .key = key, .value = key};
    uint64_t hash = hash_item(item, 0);
    pthread_mutex_lock(&writing);
    bool added = ck_hs_put(&set, hash, item);
    pthread_mutex_unlock(&writing);
    if (!added)
        free(item);
    return added; /* NOLINT(clang-analyzer-unix.Malloc): the set has it */
}

/* Under the lock. ck_hs never clears tombstones by itself, and an insert may probe on to the next empty slot.
 * So under churn it ends up reading most of the table for each insert, unless its user rebuilds it. */
static void rebuild_if_littered(void)
{
    struct ck_hs_stat stat;
    ck_hs_stat(&set, &stat);
    if (stat.tombstones > stat.n_entries + FIRST_CAPACITY && !ck_hs_rebuild(&set))
        abort();
}

static INLINE bool erase(struct lane *lane, canon_string *key)
{
    (void)lane;
    pthread_mutex_lock(&writing);
    struct item *item = ck_hs_remove(&set, hash_word((uintptr_t)key), &(struct item){.key = key});
    if (item) {
        retire(item);
        rebuild_if_littered();
    }
    pthread_mutex_unlock(&writing);
    return item;
}

static void open_ck(const struct task *task)
{
    static struct ck_malloc allocator = {.malloc = allocate_block, .free = free_block};
    if (!writer.global) {
        ck_epoch_init(&epoch);
        ck_epoch_register(&epoch, &writer, NULL);
    }
    by_text = task->operation == OP_INTERN;
    unsigned removes = task->operation == OP_MIX || task->operation == OP_CHURN ? CK_HS_MODE_DELETE : 0;
    if (!ck_hs_init(&set, CK_HS_MODE_SPMC | CK_HS_MODE_OBJECT | removes, hash_item,
                    by_text ? same_text : same_key, &allocator, FIRST_CAPACITY, 0))
        abort();
    for (size_t i = 0; i < initial_keys(task); i++)
        insert(NULL, task->keys[i]);
}

static void enter(struct lane *lane)
{
    if (!readers[lane->index].global)
        ck_epoch_register(&epoch, &readers[lane->index], NULL);
}

static void run_ck(const struct task *task, struct lane *lane, size_t count)
{
    if (by_text)
        loop_intern(task, lane, count, find);
    else
        loop_map(task, lane, count, get, insert, erase);
}

static void close_ck(void)
{
    ck_hs_iterator_t iterator = CK_HS_ITERATOR_INITIALIZER;
    for (void *item = NULL; ck_hs_next(&set, &iterator, &item);)
        free(item);
    ck_hs_destroy(&set);
    ck_epoch_barrier(&writer);
}

const struct subject peer_subject = {.open = open_ck, .run = run_ck, .close = close_ck, .enter = enter};
