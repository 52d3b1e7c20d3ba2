/* Recorded histories of the interner and the map. Unrecorded keys come and go beside the recorded ones, so
 * that the tables keep migrating. */
#include "linear/record.h"
#include "scenarios/names.h"
#include "scenarios/scenarios.h"

enum {
    FIRST_PASSING_NAME = 1 << 20
};

static canon_map *map;
static canon_string *keys[MAX_THREADS];

static _Thread_local struct {
    canon_string *string;
    unsigned key;
} held;

static canon_string *intern_passing_name(void)
{
    return name_intern(FIRST_PASSING_NAME + record_unique());
}

static void release_held(void)
{
    if (!held.string)
        return;
    struct call call = call_begin(STRING_RELEASE, held.key);
    call.value = (uintptr_t)held.string;
    canon_string_release(held.string);
    call_end(call);
    held.string = NULL;
}

static void act_on_interner(unsigned key)
{
    struct name name;
    canon_bytes bytes = name_write(&name, key);
    if (one_in(3)) {
        canon_ref *ref = NULL;
        struct call call = call_begin(STRING_FIND, key);
        call.status = canon_string_find(run.context, bytes, &ref);
        call.value = ref ? (uintptr_t)canon_ref_value(ref) : 0;
        call_end(call);
        canon_ref_release(ref);
    } else if (held.string) {
        release_held();
    } else {
        struct call call = call_begin(STRING_INTERN, key);
        call.status = canon_intern(run.context, bytes, &held.string);
        call.value = (uintptr_t)held.string;
        call_end(call);
        held.key = key;
    }
    if (one_in(3))
        canon_string_release(intern_passing_name());
}

static void record_interner(void)
{
    record_round(&(struct recording){.model = interner_model, .act = act_on_interner, .leave = release_held});
}

const struct scenario linear_interner = {
    .name = "linear-interner",
    .summary = "histories of intern, find and release must be linearizable",
    .step = record_interner,
    .lockstep = true,
};

static uint64_t read_map(enum call_kind kind, unsigned key)
{
    void *value = NULL;
    struct call call = call_begin(kind, key);
    call.status =
        kind == MAP_GET ? canon_map_get(map, keys[key], &value) : canon_map_remove(map, keys[key], &value);
    call.value = (uintptr_t)value;
    call_end(call);
    return call.value;
}

static void write_map(enum call_kind kind, unsigned key)
{
    uint64_t expected = kind == MAP_COMPARE_SWAP ? read_map(MAP_GET, key) : 0;
    /* With the top bit set, a value is too large to sit in the table's word. */
    uint64_t bits = record_unique() | (uint64_t)one_in(4) << 63;
    void *value = (void *)(uintptr_t)bits;
    struct call call = call_begin(kind, key);
    call.value = bits;
    call.expected = expected;
    if (kind == MAP_COMPARE_SWAP)
        call.status = canon_map_compare_swap(map, keys[key], (void *)(uintptr_t)expected, value);
    else
        call.status = (kind == MAP_PUT ? canon_map_put : canon_map_insert)(map, keys[key], value);
    call_end(call);
}

static void act_on_map(unsigned key)
{
    static const enum call_kind kinds[] = {MAP_GET,    MAP_GET,    MAP_REMOVE, MAP_REMOVE,
                                           MAP_INSERT, MAP_INSERT, MAP_PUT,    MAP_COMPARE_SWAP};
    enum call_kind kind = kinds[random_below(COUNT_OF(kinds))];
    if (kind == MAP_GET || kind == MAP_REMOVE)
        read_map(kind, key);
    else
        write_map(kind, key);
    if (one_in(2)) {
        canon_string *passing = intern_passing_name();
        EXPECT_OK(canon_map_insert(map, passing, NULL));
        EXPECT_OK(canon_map_remove(map, passing, NULL));
        canon_string_release(passing);
    }
}

static void reset_map_key(unsigned key)
{
    read_map(MAP_REMOVE, key);
}

static void record_map(void)
{
    record_round(&(struct recording){.model = map_model, .act = act_on_map, .reset = reset_map_key});
}

static void begin_map(void)
{
    EXPECT_OK(canon_map_create(run.context, NULL, &map));
    for (unsigned key = 0; key < record_key_count(); key++)
        keys[key] = name_intern(key);
}

static void end_map(void)
{
    CHECK_EQUAL(canon_map_count(map), 0);
    EXPECT_OK(canon_map_destroy(map));
    for (unsigned key = 0; key < record_key_count(); key++)
        canon_string_release(keys[key]);
}

const struct scenario linear_map = {
    .name = "linear-map",
    .summary = "histories of get, insert, put, compare-and-swap and remove must be linearizable",
    .begin = begin_map,
    .step = record_map,
    .end = end_map,
    .lockstep = true,
};
