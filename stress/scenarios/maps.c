/* The map under contention. */
#include "scenarios/names.h"
#include "scenarios/payload.h"
#include "scenarios/scenarios.h"

/* Keys are numbered: first those that stay, and then the wave, which comes and goes. Each key of the wave
 * has one owner, who therefore knows what every call on it must return. */
enum {
    MAX_STAYING = 16,
    MAX_WAVE = 8192,
    MAX_KEYS = MAX_STAYING + MAX_WAVE,
    KEY_BITS = 16
};

static canon_map *map;
static unsigned staying, wave;
static canon_string *keys[MAX_KEYS]; /* NULL while absent; the count is the map's */
static uint64_t values[MAX_KEYS];
static _Atomic uint64_t increments[MAX_STAYING];
static bool iterating;

static void *as_value(uint64_t bits)
{
    return (void *)(uintptr_t)bits;
}

/* Some are too large to sit in the table's word. */
static uint64_t fresh_value(unsigned key)
{
    return random_next(&self->random) >> (one_in(4) ? 0 : 32) << KEY_BITS | key;
}

static bool is_mine(unsigned key)
{
    return key >= staying && (key - staying) % run.active == self->index;
}

static void check_value(unsigned key)
{
    void *value = NULL;
    EXPECT_OK(canon_map_get(map, keys[key], &value));
    CHECK_EQUAL((uintptr_t)value, values[key]);
}

/* The values of the staying keys are counters, so a write that a migration loses shows in the total. */
static void increment(unsigned key)
{
    void *value = NULL;
    EXPECT_OK(canon_map_get(map, keys[key], &value));
    CHECK_EQUAL((uint16_t)(uintptr_t)value, key);
    void *next = as_value((uintptr_t)value + (1U << KEY_BITS));
    canon_status status = operation(canon_map_compare_swap(map, keys[key], value, next));
    CHECK(status == CANON_OK || status == CANON_CONFLICT);
    ADD(&increments[key], status == CANON_OK);
}

static void add_key(unsigned key, uint64_t value)
{
    keys[key] = name_intern(key);
    values[key] = value;
    EXPECT_OK(canon_map_insert(map, keys[key], as_value(value)));
    canon_string_release(keys[key]);
    check_value(key);
}

static void remove_key(unsigned key)
{
    canon_string *string = canon_string_retain(keys[key]);
    void *value = NULL;
    EXPECT_OK(canon_map_remove(map, string, &value));
    CHECK_EQUAL((uintptr_t)value, values[key]);
    keys[key] = NULL;
    linger();
    EXPECT(canon_map_get(map, string, &value), CANON_NOT_FOUND);
    canon_string_release(string);
}

static bool note_visit(void *user, canon_string *string, void *value)
{
    const canon_string **visited = user;
    uint64_t key = name_read(canon_string_bytes(string));
    /* A name that is removed and added again may get another handle, and is then another key. */
    CHECK(key < staying + wave && visited[key] != string);
    visited[key] = string;
    CHECK_EQUAL((uint16_t)(uintptr_t)value, key);
    if (is_mine((unsigned)key))
        CHECK_EQUAL((uintptr_t)value, values[key]);
    operation(CANON_OK);
    linger();
    return true;
}

static void check_an_iteration(void)
{
    const canon_string *visited[MAX_KEYS] = {NULL};
    EXPECT_OK(canon_map_each(map, note_visit, visited));
    for (unsigned key = 0; key < staying + wave; key++)
        if (key < staying || is_mine(key))
            CHECK(visited[key] == keys[key]);
}

static void do_something_else(void)
{
    unsigned key = staying + self->index + random_below(wave / run.active + 1) * run.active;
    if (key < staying + wave && keys[key]) {
        check_value(key);
        values[key] = fresh_value(key);
        EXPECT_OK(canon_map_put(map, keys[key], as_value(values[key])));
    }
    increment(random_below(staying));
    if (iterating && one_in(sized(128, 3)))
        check_an_iteration();
    if (one_in(sized(4096, 16)))
        EXPECT_OK(canon_map_trim(map));
}

static void check_totals(unsigned entries)
{
    CHECK_EQUAL(canon_map_count(map), entries);
    for (unsigned key = 0; key < staying; key++) {
        values[key] = LOAD(&increments[key]) << KEY_BITS | key;
        check_value(key);
    }
}

static void check_full(void)
{
    check_totals(staying + wave);
}

static void check_drained(void)
{
    check_totals(staying);
    CHECK_EQUAL(canon_string_count(run.context), staying);
}

static void fill_and_drain(void)
{
    for (unsigned key = staying + self->index; key < staying + wave; key += run.active) {
        add_key(key, fresh_value(key));
        if (one_in(4)) {
            remove_key(key);
            add_key(key, fresh_value(key));
        }
        do_something_else();
    }
    meet(check_full);
    for (unsigned key = staying + self->index; key < staying + wave; key += run.active) {
        remove_key(key);
        do_something_else();
    }
    meet(check_drained);
}

static void begin_resize(void)
{
    staying = sized(MAX_STAYING, 1);
    wave = run.small ? 4 + random_below(24) : iterating ? MAX_WAVE / 4 : MAX_WAVE;
    EXPECT_OK(canon_map_create(run.context, NULL, &map));
    for (unsigned key = 0; key < staying; key++)
        add_key(key, key);
}

static void begin_iterate(void)
{
    iterating = true;
    begin_resize();
}

static void destroy_map(void)
{
    payload_release_passed();
    EXPECT_OK(canon_map_destroy(map));
}

const struct scenario resize = {
    .name = "resize",
    .summary = "inserts, removes and counters while the map grows and shrinks",
    .begin = begin_resize,
    .step = fill_and_drain,
    .end = destroy_map,
    .lockstep = true,
};

const struct scenario iterate = {
    .name = "iterate",
    .summary = "iteration during both must see each lasting entry exactly once",
    .begin = begin_iterate,
    .step = fill_and_drain,
    .end = destroy_map,
    .lockstep = true,
};

static void acquire_value(const canon_string *string, unsigned key)
{
    canon_ref *ref = NULL;
    uint64_t destructors = self->destructors;
    canon_status status = operation(canon_map_acquire(map, string, &ref));
    CHECK_EQUAL(self->destructors, destructors);
    if (status == CANON_NOT_FOUND)
        return;
    CHECK_EQUAL(status, CANON_OK);
    payload_hold(ref, key);
    linger();
    payload_pass_on(ref);
}

static void write_value(canon_string *string, unsigned key)
{
    struct payload *payload = payload_make(key, 0);
    if (one_in(2)) {
        EXPECT_OK(canon_map_put(map, string, payload));
        return;
    }
    canon_status status = operation(canon_map_insert(map, string, payload));
    CHECK(status == CANON_OK || status == CANON_EXISTS);
    if (status != CANON_OK)
        payload_destroy(NULL, payload);
}

static bool check_visited_value(void *user, canon_string *string, void *value)
{
    (void)user;
    linger();
    CHECK_EQUAL(payload_check(value)->key, name_read(canon_string_bytes(string)));
    return true;
}

static void use_a_value(void)
{
    unsigned key = random_below(sized(32, 3));
    canon_string *string = name_intern(key);
    if (one_in(2)) {
        acquire_value(string, key);
    } else if (one_in(3)) {
        canon_status status = operation(canon_map_remove(map, string, NULL));
        CHECK(status == CANON_OK || status == CANON_NOT_FOUND);
    } else {
        write_value(string, key);
    }
    canon_string_release(string);
    if (one_in(sized(256, 16)))
        EXPECT_OK(canon_map_each(map, check_visited_value, NULL));
    if (one_in(sized(20000, 8)))
        EXPECT_OK(canon_map_trim(map));
}

static void begin_map_values(void)
{
    canon_map_options options = {.size = sizeof options, .destroy = payload_destroy};
    EXPECT_OK(canon_map_create(run.context, &options, &map));
}

const struct scenario map_values = {
    .name = "map-values",
    .summary = "values are replaced and removed while references to them pass between threads",
    .begin = begin_map_values,
    .step = use_a_value,
    .end = destroy_map,
};
