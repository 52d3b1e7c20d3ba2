/* Sections, which guard the library's own memory, on Concurrency Kit's epochs. Its fences follow the header
 * that it was configured with, which in a cross-build is the wrong one, so those that we need are our own. */
#ifndef CANON_LIB_SECTION_H
#define CANON_LIB_SECTION_H

#include "base/lock.h"
#include "reclaim/record.h"

/* Guards the two calls at the end. Nobody waits for it: who finds it taken leaves the freeing for later. */
extern HIDDEN struct lock grace_lock;

/* ThreadSanitizer cannot see Concurrency Kit's assembly, so it is told that sections precede frees. */
#ifdef THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define ANNOTATE(release_or_acquire) __tsan_##release_or_acquire(&grace_lock.next)
#else
#define ANNOTATE(release_or_acquire) ((void)0)
#endif

static inline bool section_is_open(const struct thread *thread)
{
    return thread->epoch.active != 0;
}

/* Nothing that is reachable after section_begin() is freed before section_end(). A section spans no wait for
 * a build, and none of the host's code but its allocator. */
static ALWAYS_INLINE void section_begin(struct thread *thread)
{
    ASSERT(thread == this_thread);
    ASSUME(!section_is_open(thread)); /* spares ck_epoch_begin() its test for a nested section */
    ck_epoch_begin(&thread->epoch, NULL);
    /* Pairs with the fence in grace_has_passed(): either the poll sees this section, or the section sees the
     * unlink. On x86, the exchange in ck_epoch_begin() is this fence. */
#ifndef __x86_64__
    atomic_thread_fence(memory_order_seq_cst);
#endif
    PAUSE(section_begun);
}

static ALWAYS_INLINE void section_end(struct thread *thread)
{
    PAUSE(section_ending);
    ASSERT(section_is_open(thread));
    ANNOTATE(release);
    /* Pairs with the fence in poll(): the section's reads, and its hazards, precede any scan and free. */
    atomic_thread_fence(memory_order_release);
    ck_epoch_end(&thread->epoch, NULL);
}

/* Begins a grace period for all that the caller knows to be unlinked, and returns its number. */
uint64_t grace_begin(void);

/* Whether every section that could reach those objects has ended. It does not wait. */
bool grace_has_passed(uint64_t grace);

#endif
