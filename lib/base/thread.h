/* One record for each thread that has used the library, and the epoch sections that guard shared memory.
 *
 * Records are never freed. When a thread ends, the next new thread takes its record over, with any slots
 * that are still occupied. */
#ifndef CANON_LIB_THREAD_H
#define CANON_LIB_THREAD_H

#include <stdatomic.h>
#include <stdbool.h>

#include <ck_epoch.h>

#include "base/compiler.h"
#include "base/testing.h"

/* ThreadSanitizer cannot see Concurrency Kit's assembly, so it is told that sections precede frees. */
#ifdef CANON_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define ANNOTATE_SECTION_END() __tsan_release(&global_epoch)
#define ANNOTATE_GRACE_PERIOD() __tsan_acquire(&global_epoch)
#else
#define ANNOTATE_SECTION_END() ((void)0)
#define ANNOTATE_GRACE_PERIOD() ((void)0)
#endif

/* musl cannot dlopen() a library with the faster initial-exec storage. */
#ifdef CANON_DYNAMIC_TLS
#define THREAD_LOCAL _Thread_local
#else
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#endif

enum {
    THREAD_SLOTS = 8,
    THREAD_BOOKMARKS = 8
};

typedef _Atomic(struct object *) ref_slot;

struct thread {
    ck_epoch_record_t epoch;

    /* Filled by the owner, emptied by anyone: see ref.h. */
    ref_slot slots[THREAD_SLOTS];
    _Atomic(struct slot_chunk *) chunks;

    /* Fixed once the record is listed. */
    struct thread *next;
    size_t index; /* dense, from 0 */

    _Atomic bool owned;

    struct entry *awaited; /* lib/cache's: the build that this thread waits for */

    _Alignas(CACHE_LINE) ref_slot bookmarks[THREAD_BOOKMARKS]; /* see ref.h */

    /* The owner's alone. */
    _Alignas(CACHE_LINE) struct slot_chunk *rover; /* where the search for a free slot goes on */
    size_t rover_at, chunk_count, taken_this_lap;
    unsigned writes; /* paces limbo_tend() */
};

extern HIDDEN ck_epoch_t global_epoch;
extern HIDDEN THREAD_LOCAL struct thread *this_thread;

/* Once per process, before any other call here. Returns false if the system is out of resources. */
bool thread_records_init(void);

struct thread *thread_attach(void);

/* The calling thread's record, or NULL if it has none and none can be allocated. */
static inline struct thread *thread_self(void)
{
    struct thread *thread = this_thread;
    return LIKELY(thread) ? thread : thread_attach();
}

/* The head of the list of all records. */
struct thread *thread_first(void);

/* Nothing that is reachable after section_begin() is freed before section_end(). A section spans no wait
 * and none of the host's code but its allocator.
 *
 * These take the steps of ck_epoch_begin() and ck_epoch_end(), less the count that lets sections nest, which
 * is a sixth of a lookup's instructions. So ours do not nest. */
static ALWAYS_INLINE void section_begin(struct thread *thread)
{
    TESTING_ASSERT(!ck_pr_load_uint(&thread->epoch.active));
    /* The full fence pairs with the one in epoch_now(): either the collector sees this section, or the
     * section sees the unlink. On x86 the exchange is that fence. */
#ifdef __x86_64__
    ck_pr_fas_uint(&thread->epoch.active, 1);
#else
    ck_pr_store_uint(&thread->epoch.active, 1);
    ck_pr_fence_strict_memory();
#endif
    ck_pr_store_uint(&thread->epoch.epoch, ck_pr_load_uint(&global_epoch.epoch));
    /* Pairs with the fence in epoch_now(). Without it, a section on a weak CPU could read a new epoch and
     * then an old pointer, to an object stamped with the epoch before. */
    ck_pr_fence_acquire();
    PAUSE(section_begun);
}

static ALWAYS_INLINE void section_end(struct thread *thread)
{
    PAUSE(section_ending);
    ANNOTATE_SECTION_END();
    /* Pairs with the acquire fence in epoch_now(): the section's reads precede any free. */
    ck_pr_fence_release();
    ck_pr_store_uint(&thread->epoch.active, 0);
}

/* The epoch, read after all that the caller has done. What was unlinked by then is out of every section's
 * reach once the epoch has gone two further. */
unsigned epoch_now(void);

/* Moves the epoch on by one, unless some section began in an earlier one. Call outside a section. */
void epoch_advance(struct thread *thread);

#endif
