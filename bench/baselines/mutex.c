/* The same keys, hash and care as canon's, in a table for one thread behind one mutex. */
#include <pthread.h>
#include <string.h>

#include "baselines/flat.h"
#include "baselines/locked.h"
#include "loops.h"
#include "node_loops.h"

static canon_context *context;
static struct {
    _Alignas(128) pthread_mutex_t mutex;
    struct flat flat;
} table = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* hash_word() is one to one, so a map's hash is its key. */
static INLINE void *get(struct lane *lane, canon_string *key)
{
    (void)lane;
    uint64_t hash = hash_word((uintptr_t)key);
    pthread_mutex_lock(&table.mutex);
    void *value = flat_find(&table.flat, hash, NULL, NULL)->item;
    pthread_mutex_unlock(&table.mutex);
    return value;
}

static INLINE bool insert(struct lane *lane, canon_string *key)
{
    (void)lane;
    uint64_t hash = hash_word((uintptr_t)key);
    pthread_mutex_lock(&table.mutex);
    struct cell *cell = flat_find(&table.flat, hash, NULL, NULL);
    bool absent = !cell->item;
    if (absent)
        flat_fill(&table.flat, cell, hash, key);
    pthread_mutex_unlock(&table.mutex);
    return absent;
}

static INLINE bool erase(struct lane *lane, canon_string *key)
{
    (void)lane;
    uint64_t hash = hash_word((uintptr_t)key);
    pthread_mutex_lock(&table.mutex);
    struct cell *cell = flat_find(&table.flat, hash, NULL, NULL);
    bool present = cell->item;
    if (present)
        flat_erase(&table.flat, cell);
    pthread_mutex_unlock(&table.mutex);
    return present;
}

/* Never freed, so finding one needs no count. */
struct string {
    canon_string *handle;
    size_t size;
    char data[];
};

static INLINE bool has_text(const void *item, const void *wanted)
{
    const struct string *string = item;
    const canon_bytes *text = wanted;
    return string->size == text->size && memcmp(string->data, text->data, text->size) == 0;
}

static INLINE void *find_string(struct lane *lane, canon_bytes text)
{
    (void)lane;
    uint64_t hash = hash_text(text);
    pthread_mutex_lock(&table.mutex);
    const struct string *string = flat_find(&table.flat, hash, has_text, &text)->item;
    pthread_mutex_unlock(&table.mutex);
    return string ? string->handle : NULL;
}

static void add_string(canon_string *handle)
{
    canon_bytes text = canon_string_bytes(handle);
    struct string *string = allocate(1, sizeof *string + text.size);
    *string = (struct string){handle, text.size};
    memcpy(string->data, text.data, text.size);
    flat_fill(&table.flat, flat_find(&table.flat, hash_text(text), has_text, &text), hash_text(text), string);
}

static INLINE uintptr_t fetch(struct lane *lane, const canon_key *key, uintptr_t value)
{
    uint64_t hash = hash_word((uintptr_t)key->interned);
    if (!key->interned && canon_key_hash(context, key, &hash, NULL) != CANON_OK)
        return 0;
    return locked_fetch(lane, key, hash >> 1, value); /* a key's hash is odd */
}

static void open_mutex(const struct task *task)
{
    context = task->context;
    table.flat = flat_make(64);
    if (task->operation > OP_INTERN) {
        locked_open(context, task->resident);
        return;
    }
    for (size_t i = 0; i < initial_keys(task); i++) {
        if (task->operation == OP_INTERN)
            add_string(task->keys[i]);
        else
            insert(NULL, task->keys[i]);
    }
}

static void run_mutex(const struct task *task, struct lane *lane, size_t count)
{
    if (task->operation < OP_INTERN)
        loop_map(task, lane, count, get, insert, erase);
    else if (task->operation == OP_INTERN)
        loop_intern(task, lane, count, find_string);
    else
        loop_executor(task, lane, count, locked_find_device, locked_merge, fetch);
}

static void close_mutex(void)
{
    free(table.flat.cells);
}

const struct subject mutex_subject = {
    .operations = ~KERNEL_OPERATIONS, .open = open_mutex, .run = run_mutex, .close = close_mutex};
