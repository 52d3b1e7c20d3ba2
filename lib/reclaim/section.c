#include "reclaim/section.h"

struct lock grace_lock;
static uint64_t latest_grace;

uint64_t grace_begin(void)
{
    ASSERT(lock_is_held(&grace_lock));
    return ++latest_grace;
}

bool grace_has_passed(uint64_t grace)
{
    ASSERT(lock_is_held(&grace_lock));
    atomic_thread_fence(memory_order_seq_cst); /* pairs with section_begin() */
    bool passed = true;
    for (struct record_walk walk = record_walk_begin(); record_walk_next_group(&walk);)
        passed &= epoch_has_passed(&walk.group->epoch, grace, latest_grace);
    /* Pairs with the release in section_end(): the sections that were seen to end precede the free. */
    atomic_thread_fence(memory_order_acquire);
    ANNOTATE(acquire);
    return passed;
}
