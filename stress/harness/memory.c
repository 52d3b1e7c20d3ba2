#include "harness/memory.h"

#include <stdlib.h>
#include <string.h>

#include "harness/engine.h"
#include "harness/system.h"

enum {
    POISON = 0xd8, /* as a pointer it faults, and it has no tag bits set */
    BOOKING_BYTES = 4096,
    SPARE_BYTES = 16 << 20
};

static _Atomic int64_t booked, peak;
static bool detached;

/* In batches, since a shared count would be the hottest line of the run. */
static void count(int64_t bytes)
{
    self->unbooked_bytes += bytes;
    if (llabs(self->unbooked_bytes) < BOOKING_BYTES)
        return;
    int64_t live = ADD(&booked, self->unbooked_bytes) + self->unbooked_bytes;
    self->unbooked_bytes = 0;
    for (int64_t most = LOAD(&peak); live > most && !atomic_compare_exchange_weak(&peak, &most, live);) {
    }
}

static void *take_spare(size_t size)
{
    static _Alignas(64) char spare[SPARE_BYTES];
    static size_t used;
    size_t start = used;
    used += (size + 63) / 64 * 64;
    return used <= sizeof spare ? spare + start : NULL;
}

static void *counting_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    void *memory = detached ? take_spare(size) : engine_allocate(size, alignment);
    if (!memory)
        fail("out of memory");
    if (!detached)
        count((int64_t)size);
    return memset(memory, POISON, size);
}

static void counting_free(void *user, void *memory, size_t size, size_t alignment)
{
    (void)user;
    (void)alignment;
    memset(memory, POISON, size);
    __asm__ volatile("" : : "r"(memory) : "memory"); /* or the compiler may drop the poisoning */
    if (detached)
        return;
    count(-(int64_t)size);
    engine_free(memory, size);
}

const canon_allocator counting_allocator = {counting_allocate, counting_free, NULL};

struct memory memory_measure(void)
{
    struct memory memory = {LOAD(&booked), system_allocated_bytes()};
    for (unsigned i = 0; i <= run.threads; i++)
        memory.live += board->workers[i].unbooked_bytes;
    if (memory.live > LOAD(&peak))
        STORE(&peak, memory.live);
    return memory;
}

int64_t memory_peak(void)
{
    return LOAD(&peak);
}

void memory_detach(void)
{
    detached = true;
}
