/* What a walk has met, by address. A few entries are searched in turn, and more get a hash table. */
#include "walk.h"

enum {
    MOST_SEARCHED = 8,
    FIRST_SLOT_COUNT = 256
};

struct entry {
    PyObject *value;              /* a reference */
    uint32_t nodes[REGION_COUNT]; /* 1 more than the node that reads it in each region; or 0 */
};

static struct entry *entries_of(const struct walk *walk)
{
    return (struct entry *)(void *)walk->seen.data;
}

/* The slot that has 1 more than the number of the value's entry, or else the empty one where it belongs. */
static HOT_INLINE uint32_t *slot_for(const struct walk *walk, const PyObject *value)
{
    uint32_t *slots = (uint32_t *)(void *)walk->index.data;
    size_t mask = walk->index.size / sizeof *slots - 1;
    size_t at = (size_t)(((uintptr_t)value * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & mask;
    while (slots[at] && entries_of(walk)[slots[at] - 1].value != value)
        at = (at + 1) & mask;
    return &slots[at];
}

static bool grow_index(struct walk *walk, size_t count)
{
    size_t size = walk->index.size ? 4 * walk->index.size : FIRST_SLOT_COUNT * sizeof(uint32_t);
    walk->index.size = 0;
    void *slots = scratch_add(&walk->index, size);
    if (!slots)
        return false;
    memset(slots, 0, size);
    for (size_t i = 0; i < count; i++)
        *slot_for(walk, entries_of(walk)[i].value) = (uint32_t)i + 1;
    return true;
}

static HOT_INLINE enum meeting add_entry(struct walk *walk, PyObject *value, enum region region)
{
    struct entry *entry = scratch_add(&walk->seen, sizeof *entry);
    if (!entry)
        return MEETING_FAILED;
    *entry = (struct entry){.value = Py_NewRef(value)};
    entry->nodes[region] = walk->node_count + 1;
    return MEETING_FIRST;
}

/* Another region treats its tensors differently, so it is read once in each. */
static OUT_OF_LINE enum meeting meet_again(struct walk *walk, struct entry *entry, enum region region)
{
    uint32_t known = entry->nodes[region];
    if (walk->rules->is_tree || known == walk->node_count + 1) /* the part of an alias */
        return MEETING_FIRST;
    if (known)
        return walk_write(walk, TAG_REFERENCE, known - 1, 0) ? MEETING_REPEAT : MEETING_FAILED;
    for (unsigned other = 0; other < REGION_COUNT && !known; other++)
        known = entry->nodes[other];
    entry->nodes[region] = walk->node_count + 2;
    bool is_written =
        walk_write(walk, TAG_ALIAS, known - 1, 0) && walk_add_part(walk, Py_NewRef(entry->value), region);
    return is_written ? MEETING_ALIAS : MEETING_FAILED;
}

static OUT_OF_LINE enum meeting meet_among_many(struct walk *walk, PyObject *value, enum region region)
{
    size_t count = walk->seen.size / sizeof(struct entry);
    if (2 * count * sizeof(uint32_t) >= walk->index.size && !grow_index(walk, count))
        return MEETING_FAILED;
    uint32_t *slot = slot_for(walk, value);
    if (*slot)
        return meet_again(walk, &entries_of(walk)[*slot - 1], region);
    enum meeting meeting = add_entry(walk, value, region);
    if (meeting == MEETING_FIRST)
        *slot = (uint32_t)count + 1;
    return meeting;
}

HOT_INLINE enum meeting walk_meet(struct walk *walk, PyObject *value, enum region region)
{
    if (walk->seen.size >= MOST_SEARCHED * sizeof(struct entry))
        return meet_among_many(walk, value, region);
    for (size_t i = 0; i * sizeof(struct entry) < walk->seen.size; i++)
        if (entries_of(walk)[i].value == value)
            return meet_again(walk, &entries_of(walk)[i], region);
    return add_entry(walk, value, region);
}

HOT_INLINE void walk_forget_seen(struct walk *walk)
{
    for (size_t i = 0; i * sizeof(struct entry) < walk->seen.size; i++)
        Py_DECREF(entries_of(walk)[i].value);
    walk->seen.size = walk->index.size = 0;
}
