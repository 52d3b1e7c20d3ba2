#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "base/os.h"

enum {
    POISON = 0xdb
};

static void *ledger_allocate(void *user, size_t size, size_t alignment)
{
    struct ledger *ledger = user;
    size_t number = atomic_fetch_add_explicit(&ledger->allocations, 1, memory_order_relaxed);
    bool fails = number >= ledger->fail_from && number < ledger->fail_to;
    void *memory = fails ? NULL : os_alloc_aligned(size, alignment);
    if (!memory)
        return NULL;
    size_t live = atomic_fetch_add_explicit(&ledger->live_bytes, size, memory_order_relaxed) + size;
    if (live > atomic_load_explicit(&ledger->peak_bytes, memory_order_relaxed))
        atomic_store_explicit(&ledger->peak_bytes, live, memory_order_relaxed);
    return memset(memory, POISON, size);
}

static void ledger_free(void *user, void *memory, size_t size, size_t alignment)
{
    struct ledger *ledger = user;
    (void)alignment;
    atomic_fetch_sub_explicit(&ledger->live_bytes, size, memory_order_relaxed);
    memset(memory, POISON, size);
    __asm__ volatile("" : : "r"(memory) : "memory"); /* or the compiler drops the poisoning */
    os_free_aligned(memory);
}

canon_allocator ledger_allocator(struct ledger *ledger)
{
    return (canon_allocator){ledger_allocate, ledger_free, ledger};
}

void ledger_fail(struct ledger *ledger, size_t skip, size_t count)
{
    ledger->fail_from = ledger->allocations + skip;
    ledger->fail_to = count == SIZE_MAX ? SIZE_MAX : ledger->fail_from + count;
}

int fixture_setup(void **state)
{
    struct fixture *f = calloc(1, sizeof *f);
    if (!f)
        return -1;
    *state = f;
    canon_context_options options = {.size = sizeof options, .allocator = ledger_allocator(&f->ledger)};
    return canon_context_create(&options, &f->context) == CANON_OK ? 0 : -1;
}

int fixture_teardown(void **state)
{
    struct fixture *f = *state;
    canon_status status = canon_context_destroy(f->context);
    size_t leaked = f->ledger.live_bytes;
    free(f);
    if (status == CANON_OK && leaked == 0)
        return 0;
    print_error("destroying the context: %s, with %zu bytes left\n", canon_status_text(status), leaked);
    return -1;
}
