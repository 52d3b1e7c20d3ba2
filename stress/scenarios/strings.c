/* The interner under contention. */
#include "scenarios/names.h"
#include "scenarios/scenarios.h"

enum {
    BATCH = 1024,
    HOLDER_BITS = 12
};

static canon_string *handles[MAX_THREADS][BATCH];
static uint64_t first_name;

static void compare_handles(void)
{
    unsigned batch = sized(BATCH, 6);
    for (unsigned thread = 1; thread < run.active; thread++)
        for (unsigned i = 0; i < batch; i++)
            CHECK(handles[thread][i] == handles[0][i]);
    CHECK_EQUAL(canon_string_count(run.context), batch);
    first_name += batch;
}

static void intern_a_batch(void)
{
    unsigned batch = sized(BATCH, 6);
    /* Some go backwards, so that two threads cross even if one started late. */
    bool backwards = one_in(3);
    for (unsigned done = 0; done < batch; done++) {
        unsigned i = backwards ? batch - 1 - done : done;
        handles[self->index][i] = name_intern(first_name + i);
    }
    meet(compare_handles);
    for (unsigned i = 0; i < batch; i++)
        canon_string_release(handles[self->index][i]);
}

const struct scenario same_strings = {
    .name = "same-strings",
    .summary = "all threads intern the same fresh strings, and must get the same handles",
    .step = intern_a_batch,
    .lockstep = true,
};

/* For each name, the handle that its holders have, above their number. */
static _Atomic uint64_t holdings[MAX_THREADS + 1];
static canon_map *own_maps[MAX_THREADS];

static void declare_holding(unsigned number, const canon_string *string)
{
    uint64_t handle = (uint64_t)(uintptr_t)string << HOLDER_BITS, seen = LOAD(&holdings[number]), holders = 0;
    do {
        holders = seen & ((1U << HOLDER_BITS) - 1);
        CHECK(holders == 0 || seen - holders == handle);
    } while (!atomic_compare_exchange_weak_explicit(&holdings[number], &seen, handle + holders + 1,
                                                    memory_order_relaxed, memory_order_relaxed));
}

static void hold_briefly(unsigned number)
{
    canon_string *string = name_intern(number);
    declare_holding(number, string);
    linger();
    struct name name;
    canon_ref *ref = NULL;
    EXPECT_OK(canon_string_find(run.context, name_write(&name, number), &ref));
    CHECK(canon_ref_value(ref) == string);
    ADD(&holdings[number], UINT64_MAX);
    canon_string_release(string);
    CHECK_EQUAL(name_read(canon_string_bytes(canon_ref_value(ref))), number);
    canon_ref_release(ref);
}

/* A handle that was only found may lose its last holder at any moment, and must still work as a key. */
static void use_without_a_count(unsigned number)
{
    struct name name;
    canon_ref *ref = NULL;
    canon_status status = operation(canon_string_find(run.context, name_write(&name, number), &ref));
    if (status == CANON_NOT_FOUND)
        return;
    CHECK_EQUAL(status, CANON_OK);
    linger();
    EXPECT_OK(canon_map_insert(own_maps[self->index], canon_ref_value(ref), NULL));
    CHECK_EQUAL(name_read(canon_string_bytes(canon_ref_value(ref))), number);
    canon_ref_release(ref);
    canon_string *string = name_intern(number);
    EXPECT_OK(canon_map_remove(own_maps[self->index], string, NULL));
    canon_string_release(string);
}

/* More names than threads, or preempted threads would hold all of them all the time. */
static void contest_a_name(void)
{
    unsigned number = random_below(sized(run.threads + 1, 2));
    if (one_in(sized(20000, 30)))
        EXPECT_OK(canon_context_trim(run.context));
    else if (one_in(4))
        use_without_a_count(number);
    else
        hold_briefly(number);
}

static void make_own_maps(void)
{
    for (unsigned i = 0; i < run.threads; i++)
        EXPECT_OK(canon_map_create(run.context, NULL, &own_maps[i]));
}

static void destroy_own_maps(void)
{
    for (unsigned i = 0; i < run.threads; i++)
        EXPECT_OK(canon_map_destroy(own_maps[i]));
}

const struct scenario last_release = {
    .name = "last-release",
    .summary = "intern and find race with the last release; all holders must have one handle",
    .begin = make_own_maps,
    .step = contest_a_name,
    .end = destroy_own_maps,
};
