/* Retired objects wait with their owners (limbo.h), and not in Concurrency Kit's lists. Each group has one
 * marker instead: when a poll hands it back, all that was unlinked before it was sent is out of reach. */
#include "reclaim/section.h"

enum {
    POLLS = 3 /* one for an older marker, and two to move the epoch on twice */
};

struct lock grace_lock;
static uint64_t latest_grace;

uint64_t grace_begin(void)
{
    ASSERT(lock_is_held(&grace_lock));
    return ++latest_grace;
}

static void never_called(ck_epoch_entry_t *marker)
{
    (void)marker;
}

static void poll(struct group *group)
{
    if (group->marked == group->passed) {
        group->marked = latest_grace;
        ck_epoch_call(&group->poller, &group->marker, never_called);
    }
    ck_stack_t returned = CK_STACK_INITIALIZER;
    ck_epoch_poll_deferred(&group->poller, &returned);
    /* Pairs with the release in section_end(): the sections that the poll saw end precede the free. */
    atomic_thread_fence(memory_order_acq_rel);
    if (!CK_STACK_ISEMPTY(&returned))
        group->passed = group->marked;
}

bool grace_has_passed(uint64_t grace)
{
    ASSERT(lock_is_held(&grace_lock));
    atomic_thread_fence(memory_order_seq_cst); /* pairs with section_begin() */
    bool passed = true;
    size_t index = 0;
    for (struct group *group = NULL; (group = group_next(&index));) {
        for (int i = 0; i < POLLS && group->passed < grace; i++)
            poll(group);
        passed = passed && group->passed >= grace;
    }
    ANNOTATE(acquire);
    return passed;
}
