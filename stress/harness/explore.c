/* The engine of canon-explore: the seed chooses the library's knobs, its hash, its addresses and its
 * schedule, so a case goes the same way every time. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/testing.h"
#include "harness/engine.h"
#include "harness/scheduler.h"

enum {
    POINTS_PER_NAP = 64,
    NAP_NS = 10000, /* long enough for another thread to run; the kernel's default slack is five times this */
    LINE = 64,
    REUSED_SIZES = 128,
    ARENA_BYTES = 1 << 30
};

const struct engine engine = {
    .program = "canon-explore",
    .purpose = "Runs small cases of each scenario one thread at a time, in an order that the seed decides.",
    .default_threads = 3,
    .explores = true,
};

static const unsigned shard_counts[] = {1, 2, 2, 4, 4, 16};
static bool scheduled;

/* The map hashes addresses, so they must not vary. Only the one running thread uses this. */
static struct {
    char *start;
    size_t used;
    bool reuses; /* at once, which invites ABA; or never, so that poison stays */
    void *freed[REUSED_SIZES];
} arena;

static void open_arena(bool reuses)
{
#ifndef CANON_SANITIZED /* they must see each block, and their heaps lie at fixed addresses anyway */
    void *start = mmap((void *)(UINT64_C(1) << 36), ARENA_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    arena.start = start == MAP_FAILED ? NULL : start;
#endif
    arena.reuses = reuses;
}

void *engine_allocate(size_t size, size_t alignment)
{
    void *memory = NULL;
    size_t lines = (size + LINE - 1) / LINE;
    if (!arena.start)
        return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
    if (lines < REUSED_SIZES && arena.freed[lines]) {
        memory = arena.freed[lines];
        arena.freed[lines] = *(void **)memory;
        return memory;
    }
    arena.used += lines * LINE;
    return arena.used <= ARENA_BYTES ? arena.start + arena.used - lines * LINE : NULL;
}

void engine_free(void *memory, size_t size)
{
    size_t lines = (size + LINE - 1) / LINE;
    if (!arena.start) {
        free(memory);
    } else if (arena.reuses && lines < REUSED_SIZES) {
        *(void **)memory = arena.freed[lines];
        arena.freed[lines] = memory;
    }
}

/* On a busy machine a yield would cost a whole time slice. */
static void nap_at_random(const char *point)
{
    (void)point;
    if (self && one_in(POINTS_PER_NAP))
        nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
}

void engine_prepare(const struct plan *plan)
{
    uint64_t random = plan->seed;
    if (random_next(&random) % 4 == 0)
        scheduler_refuse_membarrier();

    /* The first context draws the process's seed, which is then replaced. */
    canon_context *first = NULL;
    if (canon_context_create(NULL, &first) != CANON_OK || canon_context_destroy(first) != CANON_OK)
        fail("cannot make a context");
    hash_set_seed(random_next(&random));
    testing.smallest_table = random_next(&random) % 8 != 0;
    testing.constant_hash = random_next(&random) % 4 == 0;
    testing.shards = testing.constant_hash ? 1 : shard_counts[random_next(&random) % COUNT_OF(shard_counts)];
    run.sharded = testing.shards > 1;

    scheduled = !plan->scenario->unscheduled;
    testing.pause = scheduled ? scheduler_pause : nap_at_random;
    if (scheduled) {
        open_arena(random_next(&random) % 2);
        scheduler_prepare(plan->threads, random_next(&random));
    } else {
        prctl(PR_SET_TIMERSLACK, NAP_NS);
    }
}

void engine_enter(void)
{
    if (scheduled)
        scheduler_enter(self->index);
}

void engine_leave(void)
{
    if (scheduled)
        scheduler_leave();
}

/* The library's own calls, which the scheduler follows. */
void engine_sleep(_Atomic uint32_t *word, uint32_t expected)
{
    os_wait(word, expected, OS_NEVER);
}

void engine_wake_all(_Atomic uint32_t *word)
{
    os_wake(word, INT32_MAX);
}

void linger(void)
{
    testing.pause("linger");
}
