/* liburcu's lock-free hash table in its fastest flavour, QSBR, whose readers pay only for a quiescent state
 * after each batch. */
#define _LGPL_SOURCE
#include <stdlib.h>
#include <string.h>

#include <urcu-qsbr.h>
#include <urcu/rculfhash.h>

#include "loops.h"

struct item {
    struct cds_lfht_node node;
    canon_string *key;
    void *value;
    union {
        struct rcu_head retired;
        canon_bytes text;
    };
};

static struct cds_lfht *table;

static int has_key(struct cds_lfht_node *node, const void *key)
{
    return ((struct item *)node)->key == key;
}

static int has_text(struct cds_lfht_node *node, const void *wanted)
{
    canon_bytes a = ((struct item *)node)->text, b = *(const canon_bytes *)wanted;
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static INLINE struct item *look_up(uint64_t hash, cds_lfht_match_fct match, const void *wanted)
{
    struct cds_lfht_iter iterator;
    cds_lfht_lookup(table, hash, match, wanted, &iterator);
    return (struct item *)cds_lfht_iter_get_node(&iterator);
}

static INLINE void *get(struct lane *lane, canon_string *key)
{
    (void)lane;
    struct item *item = look_up(hash_word((uintptr_t)key), has_key, key);
    return item ? item->value : NULL;
}

static INLINE void *find(struct lane *lane, canon_bytes text)
{
    (void)lane;
    struct item *item = look_up(hash_text(text), has_text, &text);
    return item ? item->value : NULL;
}

static bool add(canon_string *key, uint64_t hash, canon_bytes text)
{
    struct item *item = malloc(sizeof *item);
    if (!item)
        abort();
    *item = (struct item){.key = key, .value = key, .text = text};
    if (cds_lfht_add_unique(table, hash, has_key, key, &item->node) == &item->node)
        return true;
    free(item);
    return false;
}

static INLINE bool insert(struct lane *lane, canon_string *key)
{
    (void)lane;
    return add(key, hash_word((uintptr_t)key), (canon_bytes){0});
}

static void free_item(struct rcu_head *retired)
{
    free(caa_container_of(retired, struct item, retired));
}

static INLINE bool erase(struct lane *lane, canon_string *key)
{
    (void)lane;
    struct item *item = look_up(hash_word((uintptr_t)key), has_key, key);
    if (!item || cds_lfht_del(table, &item->node) != 0)
        return false;
    call_rcu(&item->retired, free_item);
    return true;
}

static void enter(struct lane *lane)
{
    (void)lane;
    rcu_register_thread();
}

static void leave(struct lane *lane)
{
    (void)lane;
    rcu_unregister_thread();
}

/* It resizes on a thread of its own, and lags. So it starts at its size, wherever that is known. */
static void open_urcu(const struct task *task)
{
    unsigned long buckets = 64;
    while (buckets < 2 * task->resident)
        buckets *= 2;
    table = cds_lfht_new(buckets, buckets, 0, task->resident ? 0 : CDS_LFHT_AUTO_RESIZE | CDS_LFHT_ACCOUNTING,
                         NULL);
    enter(NULL);
    for (size_t i = 0; i < initial_keys(task); i++) {
        canon_bytes text = canon_string_bytes(task->keys[i]);
        add(task->keys[i],
            task->operation == OP_INTERN ? hash_text(text) : hash_word((uintptr_t)task->keys[i]), text);
    }
    leave(NULL);
}

static void run_urcu(const struct task *task, struct lane *lane, size_t count)
{
    enum {
        BATCH = 1024
    };
    do {
        size_t batch = count < BATCH ? count : BATCH;
        if (task->operation == OP_INTERN)
            loop_intern(task, lane, batch, find);
        else
            loop_map(task, lane, batch, get, insert, erase);
        rcu_quiescent_state();
        count -= batch;
    } while (count);
}

static void close_urcu(void)
{
    struct cds_lfht_iter iterator;
    struct cds_lfht_node *node = NULL;
    enter(NULL);
    cds_lfht_for_each(table, &iterator, node)
    {
        cds_lfht_del(table, node);
        call_rcu(&((struct item *)node)->retired, free_item);
    }
    leave(NULL);
    rcu_barrier();
    cds_lfht_destroy(table, NULL);
}

const struct subject peer_subject = {
    .open = open_urcu, .run = run_urcu, .close = close_urcu, .enter = enter, .leave = leave};
