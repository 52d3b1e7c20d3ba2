/* Sections, which guard the library's own memory: an epoch, and the fences around it. */
#ifndef CANON_LIB_SECTION_H
#define CANON_LIB_SECTION_H

#include "base/lock.h"
#include "reclaim/record.h"

/* Guards the two calls at the end. Nobody waits for it: who finds it taken leaves the freeing for later. */
extern HIDDEN struct lock grace_lock;

/* ThreadSanitizer cannot see fences or assembly, so it is told that sections precede frees. */
#ifdef THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define ANNOTATE(release_or_acquire) __tsan_##release_or_acquire(&grace_lock.next)
#else
#define ANNOTATE(release_or_acquire) ((void)0)
#endif

static inline bool section_is_open(const struct thread *thread)
{
    return epoch_is_entered(&thread->epoch);
}

/* Nothing that is reachable after section_begin() is freed before section_end(). A section spans no wait for
 * a build, and none of the host's code but its allocator. */
static ALWAYS_INLINE void section_begin(struct thread *thread)
{
    ASSERT(thread == this_thread);
    ASSERT(!section_is_open(thread));
    epoch_enter(&thread->epoch);
    /* Pairs with the first fence in grace_has_passed(): either that sees this section, or the section sees
     * the unlink. */
    if (!EPOCH_ENTER_FENCES)
        FULL_FENCE();
    PAUSE(section_begun);
}

static ALWAYS_INLINE void section_end(struct thread *thread)
{
    PAUSE(section_ending);
    ASSERT(section_is_open(thread));
    ANNOTATE(release);
    /* Pairs with the last fence in grace_has_passed(): the section's reads and hazards precede a free. */
    atomic_thread_fence(memory_order_release);
    epoch_leave(&thread->epoch);
}

/* Begins a grace period for all that the caller knows to be unlinked, and returns its number. */
uint64_t grace_begin(void);

/* Whether every section that could reach those objects has ended. It does not wait. */
bool grace_has_passed(uint64_t grace);

#endif
