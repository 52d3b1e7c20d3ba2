#include "forgotten.h"

#include <string.h>

#include "checksum.h"
#include "clock.h"
#include "process.h"

enum {
    FEWEST_SLOTS = 16,
    MOST_SLOTS = 1 << 17
};

/* Two things with one hash are forgotten together, which costs only a build. */
struct forgotten_slot {
    uint64_t hash;
    struct forgetting forgetting;
};

static uint64_t hash_of_name(canon_bytes key_name)
{
    canon_fingerprint checksum = store_checksum(key_name.size ? key_name.data : "", key_name.size);
    return store_name_bits(&checksum);
}

/* The slot that has `hash`, or the empty one that would get it. */
static struct forgotten_slot *slot_for(const struct forgotten *forgotten, uint64_t hash)
{
    size_t index = hash % forgotten->capacity;
    while (forgotten->slots[index].forgetting.boot_ns && forgotten->slots[index].hash != hash)
        index = (index + 1) % forgotten->capacity;
    return &forgotten->slots[index];
}

static void put(struct forgotten *forgotten, struct forgotten_slot added)
{
    struct forgotten_slot *slot = slot_for(forgotten, added.hash);
    forgotten->count += !slot->forgetting.boot_ns;
    *slot = added;
}

/* At the largest size, what all the layers have forgotten too is left to them. */
static void move_slots(const struct forgotten *from, struct forgotten *to)
{
    for (const struct forgotten_slot *slot = from->slots; slot && slot < from->slots + from->capacity;
         slot++) {
        bool is_needed = slot->forgetting.first_emptied > 0 || from->capacity < MOST_SLOTS;
        if (slot->forgetting.boot_ns > from->all_boot_ns && is_needed)
            put(to, *slot);
    }
}

static void forget_all(struct forgotten *forgotten)
{
    forgotten->all_boot_ns = store_boot_ns();
    if (forgotten->count)
        memset(forgotten->slots, 0, forgotten->capacity * sizeof *forgotten->slots);
    forgotten->count = 0;
}

/* The caller holds the lock, which is given up for the allocator. Afterwards it looks for room again. */
static bool make_room(struct forgotten *forgotten, const canon_allocator *allocator)
{
    size_t before = forgotten->capacity;
    struct forgotten other = {.capacity = before ? 2 * before : FEWEST_SLOTS};
    if (other.capacity > MOST_SLOTS)
        other.capacity = MOST_SLOTS;
    store_process_unlock();
    other.slots = store_allocate(allocator, other.capacity * sizeof *other.slots);
    store_process_lock();
    if (!other.slots)
        return false;
    if (forgotten->capacity == before) {
        struct forgotten old = *forgotten;
        move_slots(&old, &other);
        other.all_boot_ns = old.all_boot_ns;
        *forgotten = other;
        other = old;
        /* Too little was shed to last. */
        if (before == MOST_SLOTS && forgotten->count > MOST_SLOTS / 8 * 3)
            forget_all(forgotten);
    }
    store_process_unlock();
    forgotten_free(&other, allocator);
    store_process_lock();
    return true;
}

static void add(struct forgotten *forgotten, const canon_allocator *allocator, uint64_t hash,
                size_t first_emptied)
{
    store_process_lock();
    bool has_memory = true;
    while (has_memory && forgotten->count >= forgotten->capacity / 2)
        has_memory = make_room(forgotten, allocator);
    if (has_memory)
        put(forgotten, (struct forgotten_slot){hash, {store_boot_ns(), first_emptied}});
    else
        forget_all(forgotten);
    store_process_unlock();
}

void forgotten_add_key(struct forgotten *forgotten, const canon_allocator *allocator,
                       const canon_fingerprint *entry_name, size_t first_emptied)
{
    add(forgotten, allocator, store_name_bits(entry_name), first_emptied);
}

void forgotten_add_name(struct forgotten *forgotten, const canon_allocator *allocator, canon_bytes key_name)
{
    add(forgotten, allocator, hash_of_name(key_name), NO_LAYER_EMPTIED);
}

void forgotten_add_all(struct forgotten *forgotten)
{
    store_process_lock();
    forget_all(forgotten);
    store_process_unlock();
}

static struct forgetting stricter_of(struct forgetting a, struct forgetting b)
{
    return (struct forgetting){a.boot_ns > b.boot_ns ? a.boot_ns : b.boot_ns,
                               a.first_emptied > b.first_emptied ? a.first_emptied : b.first_emptied};
}

struct forgetting forgotten_find(const struct forgotten *forgotten, const canon_fingerprint *entry_name,
                                 canon_bytes key_name)
{
    uint64_t name_hash = hash_of_name(key_name);
    struct forgetting found = {0};
    store_process_lock();
    if (forgotten->all_boot_ns)
        found = (struct forgetting){forgotten->all_boot_ns, NO_LAYER_EMPTIED};
    if (forgotten->count) {
        found = stricter_of(found, slot_for(forgotten, name_hash)->forgetting);
        found = stricter_of(found, slot_for(forgotten, store_name_bits(entry_name))->forgetting);
    }
    store_process_unlock();
    return found;
}

bool forgetting_covers(struct forgetting forgetting, const struct entry_header *header, size_t layer)
{
    if (!forgetting.boot_ns)
        return false;
    if (store_entry_is_of_this_boot(header))
        return header->began_boot_ns <= forgetting.boot_ns;
    return layer < forgetting.first_emptied;
}

void forgotten_free(struct forgotten *forgotten, const canon_allocator *allocator)
{
    store_free(allocator, forgotten->slots, forgotten->capacity * sizeof *forgotten->slots);
}
