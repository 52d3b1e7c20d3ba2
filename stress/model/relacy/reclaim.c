/* Scenarios on lib/reclaim alone, where no lock or table of a caller's can order things in its stead. */
#include "reclaim/counter.h"
#include "reclaim/limbo.h"

/* Sections alone. The writer has no record, and its unlink orders nothing. */

static struct limbo limbo;
static _Atomic(struct object *) linked;

static void free_object(struct limbo *from, struct object *object)
{
    model_free(object, sizeof *object);
}

static void prepare_sections(void)
{
    limbo.free = free_object;
    atomic_init(&linked, model_allocate(sizeof(struct object)));
}

static void read_in_sections(void)
{
    struct thread *thread = thread_self();
    for (int i = 0; i < 2; i++) {
        section_begin(thread);
        struct object *object = atomic_load_explicit(&linked, memory_order_relaxed);
        model_pause();
        CHECK(!object || !object->value);
        section_end(thread);
    }
}

static void reclaim_twice(void)
{
    limbo_reclaim(&limbo);
    model_pause();
    limbo_reclaim(&limbo);
}

static void unlink_and_reclaim(void)
{
    limbo_retire(&limbo, atomic_exchange_explicit(&linked, NULL, memory_order_relaxed), 0);
    reclaim_twice();
}

static void read_or_reclaim(void)
{
    if (model_random(2))
        read_in_sections();
    else
        reclaim_twice();
}

static void finish_sections(void)
{
    CHECK(limbo_reclaim(&limbo) && limbo_is_empty(&limbo));
}

/* A thread ends, and another takes its record, in the middle of a poll. The stages order nothing. */

static _Atomic int stage;

static void await_stage(int wanted)
{
    while (atomic_load_explicit(&stage, memory_order_relaxed) < wanted)
        model_yield();
}

static void end_stage(void)
{
    atomic_fetch_add_explicit(&stage, 1, memory_order_relaxed);
}

static void read_and_end(void)
{
    struct thread *thread = thread_self();
    section_begin(thread);
    struct object *object = atomic_load_explicit(&linked, memory_order_relaxed);
    end_stage();
    await_stage(2);
    CHECK(!object->value);
    section_end(thread);
    thread_end();
    end_stage();
}

static void take_over_record(void)
{
    await_stage(3);
    struct thread *thread = thread_self();
    section_begin(thread);
    await_stage(4);
    section_end(thread);
}

static void reclaim_meanwhile(void)
{
    await_stage(1);
    unlink_and_reclaim();
    end_stage();
    limbo_reclaim(&limbo);
    end_stage();
}

/* A bookmark is used outside any section. */

static void prepare_bookmarks(void)
{
    prepare_sections();
    limbo.can_be_held = true;
}

static void read_bookmarked(void)
{
    struct thread *thread = thread_self();
    section_begin(thread);
    struct object *object = atomic_load_explicit(&linked, memory_order_relaxed);
    bookmark_set(thread, 0, object);
    section_end(thread);
    model_pause();
    CHECK(!object || !object->value);
    bookmark_set(thread, 0, NULL);
    model_pause();
}

/* One object is asked about, as when an evicted value is looked up. */

static struct object asked, other;
static _Atomic bool is_dropped;

static void hold_past_the_end(void)
{
    struct thread *thread = thread_self();
    hazard *first = hazard_fill(thread, &other), *second = hazard_publish(thread, &asked);
    hazard_clear(first);
    if (atomic_load_explicit(&is_dropped, memory_order_relaxed)) {
        hazard_clear(second);
        return;
    }
    thread_end();
    CHECK(!asked.value);
    canon_ref_release(ref_from(&asked));
}

static void drop_and_ask(void)
{
    for (unsigned rounds = model_random(8); rounds > 0; rounds--)
        model_yield();
    atomic_store_explicit(&is_dropped, true, memory_order_relaxed);
    if (!object_is_held(&asked, SCAN_QUICK))
        asked.value = &asked;
}

static void finish_asking(void)
{
    CHECK(!object_is_held(&asked, SCAN_EXACT));
}

/* A hazard whose reference was released elsewhere is moved, while the scan erases it. */

static _Atomic bool is_released;

static void leave_stale_hazard(void)
{
    struct thread *thread = thread_self();
    struct object *object = atomic_load_explicit(&linked, memory_order_relaxed);
    hazard_fill(thread, object);
    atomic_fetch_sub_explicit(&object->count, COUNT_ONE, memory_order_relaxed);
    atomic_store_explicit(&is_released, true, memory_order_release);
    for (unsigned rounds = model_random(4); rounds > 0; rounds--)
        model_yield();
    hazards_move_to_counts(thread);
    model_yield();
}

static void erase_and_free(void)
{
    while (!atomic_load_explicit(&is_released, memory_order_acquire))
        model_yield();
    limbo_retire(&limbo, atomic_load_explicit(&linked, memory_order_relaxed), 0);
    limbo_reclaim_all(&limbo);
}

/* Two records that meet in the counters' index. Who sees a count sees what came before it. */

static struct counters counters;
static struct thread meeting[2] = {{.index = 0}, {.index = 16}};
static bool has_raised[2];

static void prepare_counters(void)
{
    CHECK(counters_init(&counters, &system_heap));
}

static void raise_twice(void)
{
    counter_raise(&counters, &meeting[model_thread()], 0);
    has_raised[model_thread()] = true;
    counter_raise(&counters, &meeting[model_thread()], 1);
}

static void await_counts(void)
{
    while (counter_read(&counters, 1) < 2)
        model_yield();
    CHECK(has_raised[0] && has_raised[1]);
}

static void finish_counters(void)
{
    CHECK(counter_read(&counters, 0) == 2);
}

SCENARIO(sections, prepare_sections, {read_in_sections, read_or_reclaim, unlink_and_reclaim},
         finish_sections);
SCENARIO(recycling, prepare_sections, {read_and_end, take_over_record, reclaim_meanwhile}, finish_sections);
SCENARIO(bookmarks, prepare_bookmarks, {read_bookmarked, read_bookmarked, unlink_and_reclaim},
         finish_sections);
SCENARIO(asking, NULL, {hold_past_the_end, drop_and_ask}, finish_asking);
SCENARIO(erasing, prepare_bookmarks, {leave_stale_hazard, erase_and_free}, finish_sections);
SCENARIO(counters, prepare_counters, {raise_twice, raise_twice, await_counts}, finish_counters);
