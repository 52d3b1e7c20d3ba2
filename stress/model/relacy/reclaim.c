/* Scenarios on lib/reclaim alone, where no lock or table of a caller's can order things in its stead. */
#include "reclaim/bookmark.h"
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

/* Without a poll, only the list orders a retirement before the free. */

static void unlink_only(void)
{
    limbo_retire(&limbo, atomic_exchange_explicit(&linked, NULL, memory_order_relaxed), 0);
}

static void reclaim_all(void)
{
    while (limbo_is_empty(&limbo))
        model_yield();
    CHECK(limbo_reclaim_all(&limbo));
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

/* A bookmark is set inside a section, and used outside any. */

static struct object *sift_bookmarked(struct limbo *from, struct object *list)
{
    if (!list || !bookmarks_name(0, list))
        return list;
    limbo_retire(from, list, 0);
    return NULL;
}

static void prepare_bookmarks(void)
{
    prepare_sections();
    limbo.sift = sift_bookmarked;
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

/* Or it is set outside any, and checked after a fence. */

static void bookmark_and_check(void)
{
    struct thread *thread = thread_self();
    struct object *object = atomic_load_explicit(&linked, memory_order_relaxed);
    bookmark_set(thread, 0, object);
    FULL_FENCE();
    if (object && atomic_load_explicit(&linked, memory_order_relaxed))
        CHECK(!object->value);
    bookmark_set(thread, 0, NULL);
}

static void free_unless_bookmarked(void)
{
    model_yield();
    struct object *object = atomic_exchange_explicit(&linked, NULL, memory_order_relaxed);
    if (!bookmarks_name(0, object))
        model_free(object, sizeof *object);
}

/* One object is taken by hazard, dropped, and freed by whoever finds that nobody holds it. */

static struct object other;
static struct inbox inbox;
static _Atomic bool is_freed;

static void free_unheld(struct inbox *from, struct object *object)
{
    object_unpark(object, from);
    model_free(object, sizeof *object);
    atomic_store_explicit(&is_freed, true, memory_order_relaxed);
}

static void prepare_hazards(void)
{
    prepare_sections();
    inbox.adopt = free_unheld;
}

static void prepare_fenced_hazards(void)
{
    use_fence_for_all();
    prepare_hazards();
}

static void idle(void)
{
    for (unsigned rounds = model_random(4); rounds > 0; rounds--)
        model_yield();
}

static canon_ref *take_linked(void)
{
    struct object *object = atomic_load_explicit(&linked, memory_order_relaxed);
    if (!object)
        return NULL;
    struct hazard *hazard = hazard_publish(thread_with_hazard(), object);
    if (atomic_load_explicit(&linked, memory_order_relaxed))
        return ref_from(object);
    hazard_withdraw(hazard, object);
    return NULL;
}

/* The reference stays a hazard, or moves to the count. Afterwards the hazard names something else. */
static void hold_linked(void)
{
    for (int i = 0; i < 2; i++) {
        canon_ref *ref = take_linked();
        idle();
        CHECK(!ref || !canon_ref_value(ref));
        if (model_random(4) == 0)
            thread_end();
        canon_ref_release(ref);
    }
    struct hazard *hazard = hazard_publish(thread_with_hazard(), &other);
    idle();
    hazard_withdraw(hazard, &other);
}

/* Each scan makes a summary, so after the first of these the readers are no longer recent. */
static void scan_other(void)
{
    static struct object unnamed[MODEL_THREADS];
    thread_self();
    for (unsigned scans = model_random(3); scans > 0; scans--)
        objects_collect(&(struct object *){&unnamed[model_thread()]}, 1, SCAN_PUBLISHED);
}

static void drop(void)
{
    idle();
    struct object *object = atomic_exchange_explicit(&linked, NULL, memory_order_relaxed);
    objects_collect(&object, 1, SCAN_PUBLISHED);
    if (!object_park(object, &inbox))
        free_unheld(&inbox, object);
    idle();
    if ((object = model_random(2) ? inbox_pop(&inbox) : NULL) || (object = inbox_close(&inbox)))
        free_unheld(&inbox, object);
}

static void drop_linked(void)
{
    scan_other();
    drop();
}

static void finish_hazards(void)
{
    CHECK(atomic_load_explicit(&is_freed, memory_order_relaxed) && !object_is_held(&other));
}

/* A scan sees only what a hazard's next occupant has left: the hazard, its request or a summary. */

static void hold_one_then_another(void)
{
    canon_ref *ref = take_linked();
    end_stage();
    idle();
    CHECK(!canon_ref_value(ref));
    bool moves = model_random(2);
    if (moves)
        hazard_move_to_count(thread_self());
    else
        canon_ref_release(ref);
    hazard_publish(thread_with_hazard(), &other);
    idle();
    hazard_move_to_count(thread_self());
    canon_ref_release(ref_from(&other));
    if (moves)
        canon_ref_release(ref);
}

static void hold_both_and_end(void)
{
    canon_ref *ref = take_linked();
    hazard_publish(thread_with_hazard(), &other);
    end_stage();
    idle();
    thread_end();
    idle();
    canon_ref_release(ref);
    canon_ref_release(ref_from(&other));
}

static void collect_other(void)
{
    await_stage(1);
    idle();
    objects_collect(&(struct object *){&other}, 1, SCAN_PUBLISHED);
}

/* A thread with no record makes no summary, whose fence would order things in the scan's stead. */
static void drop_when_held(void)
{
    await_stage(1);
    drop();
}

static void hold_while_summarized(void)
{
    canon_ref *ref = take_linked();
    end_stage();
    await_stage(2);
    CHECK(!canon_ref_value(ref));
    if (model_random(2))
        idle();
    canon_ref_release(ref);
    scan_other();
}

static void summarize_often(void)
{
    await_stage(1);
    scan_other();
    end_stage();
    idle();
    scan_other();
}

/* A hazard whose reference was released elsewhere is moved, while its object is dropped. */

static _Atomic bool is_released;

static void leave_stale_hazard(void)
{
    object_release(object_of(take_linked()), 1);
    atomic_store_explicit(&is_released, true, memory_order_release);
    idle();
    thread_end();
}

static void drop_when_released(void)
{
    while (!atomic_load_explicit(&is_released, memory_order_acquire))
        model_yield();
    struct object *object = atomic_exchange_explicit(&linked, NULL, memory_order_relaxed);
    objects_collect(&object, 1, SCAN_PUBLISHED);
    if (object_park(object, &inbox)) {
        hazards_await_moves();
        CHECK(inbox_pop(&inbox) == object);
    }
    free_unheld(&inbox, object);
}

/* Two records that meet in a counter's index. */

static struct counter counter;
static struct thread meeting[2] = {{.index = 0}, {.index = 16}};

static void prepare_counter(void)
{
    CHECK(counter_init(&counter, &system_heap));
}

static void raise_twice(void)
{
    counter_raise(&counter, &meeting[model_thread()]);
    counter_raise(&counter, &meeting[model_thread()]);
}

static void await_counts(void)
{
    while (counter_read(&counter) < 4)
        model_yield();
}

static void finish_counter(void)
{
    CHECK(counter_read(&counter) == 4);
}

SCENARIO(sections, prepare_sections, {read_in_sections, read_or_reclaim, unlink_and_reclaim},
         finish_sections);
SCENARIO(listing, prepare_sections, {unlink_only, reclaim_all}, finish_sections);
SCENARIO(recycling, prepare_sections, {read_and_end, take_over_record, reclaim_meanwhile}, finish_sections);
SCENARIO(bookmarks, prepare_bookmarks, {read_bookmarked, read_bookmarked, unlink_and_reclaim},
         finish_sections);
SCENARIO(outgrown, prepare_sections, {bookmark_and_check, bookmark_and_check, free_unless_bookmarked},
         finish_sections);
SCENARIO(holding, prepare_hazards, {hold_linked, hold_linked, drop_linked}, finish_hazards);
SCENARIO(fenced, prepare_fenced_hazards, {hold_linked, hold_linked, drop_linked}, finish_hazards);
SCENARIO(summaries, prepare_fenced_hazards, {hold_linked, scan_other, drop_linked}, finish_hazards);
SCENARIO(occupants, prepare_fenced_hazards, {hold_one_then_another, collect_other, drop_when_held},
         finish_hazards);
SCENARIO(idling, prepare_fenced_hazards, {hold_while_summarized, summarize_often, drop_when_held},
         finish_hazards);
SCENARIO(spare, prepare_fenced_hazards, {hold_both_and_end, drop_when_held}, finish_hazards);
SCENARIO(moving, prepare_fenced_hazards, {leave_stale_hazard, drop_when_released}, finish_hazards);
SCENARIO(counter, prepare_counter, {raise_twice, raise_twice, await_counts}, finish_counter);
