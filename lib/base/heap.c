#include "base/heap.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "base/testing.h"

/* Weak, because jemalloc's static thread-local storage makes dlopen() fail for a library that links it.
 * Declared here, with the flags of its stable interface, so that building needs no jemalloc headers. */
extern void *mallocx(size_t size, int flags) __attribute__((weak, visibility("default")));
extern void sdallocx(void *memory, size_t size, int flags) __attribute__((weak, visibility("default")));
enum {
    JEMALLOC_ALIGN_LINE = 6,
    JEMALLOC_ALIGN_HUGE_PAGE = 21,
    JEMALLOC_ZERO = 0x40,
    LARGEST_ZEROED_AT_ONCE = 6 << 20
};

const struct heap system_heap = {{NULL, NULL, NULL}};

static bool use_jemalloc(void)
{
#ifdef CANON_SANITIZED
    return false; /* the sanitizers do not see its memory */
#else
    return mallocx && sdallocx;
#endif
}

void *heap_alloc(const struct heap *heap, size_t size)
{
    if (heap->host.allocate)
        return heap->host.allocate(heap->host.user, size, alignof(max_align_t));
    if (SYSTEM_ALLOCATION_FAILS())
        return NULL;
    return use_jemalloc() ? mallocx(size, 0) : malloc(size);
}

void heap_free(const struct heap *heap, void *memory, size_t size)
{
    if (!memory)
        return;
    if (heap->host.free)
        heap->host.free(heap->host.user, memory, size, alignof(max_align_t));
    else if (use_jemalloc())
        sdallocx(memory, size, 0);
    else
        free(memory);
}

/* Only calloc() zeroes lazily, and it cannot align. So skip ahead, and note how far in the byte before. */
static void *calloc_lines(size_t size)
{
    unsigned char *block = calloc(1, size + CACHE_LINE);
    if (!block)
        return NULL;
    size_t skipped = CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    block[skipped - 1] = (unsigned char)skipped;
    return block + skipped;
}

static int jemalloc_alignment(size_t size)
{
    return size >= 2 * OS_HUGE_PAGE ? JEMALLOC_ALIGN_HUGE_PAGE : JEMALLOC_ALIGN_LINE;
}

/* jemalloc zeroes a large block by giving its pages back, and each then faults twice and interrupts every
 * core. So that is left for blocks which would take one call too long to zero. */
static void *jemalloc_lines(size_t size, bool *out_zeroed)
{
    *out_zeroed = size > LARGEST_ZEROED_AT_ONCE;
    return mallocx(size, jemalloc_alignment(size) | (*out_zeroed ? JEMALLOC_ZERO : 0));
}

void *heap_alloc_lines(const struct heap *heap, size_t size)
{
    if (heap->host.allocate) {
        void *memory = heap->host.allocate(heap->host.user, size, CACHE_LINE);
        return memory ? memset(memory, 0, size) : NULL;
    }
    if (SYSTEM_ALLOCATION_FAILS())
        return NULL;
    bool zeroed = true;
    void *memory = use_jemalloc() ? jemalloc_lines(size, &zeroed) : calloc_lines(size);
    /* A large table is visited at random, and otherwise spends most of its time on page faults and walks. */
    if (memory && size >= 2 * OS_HUGE_PAGE)
        os_prefer_huge_pages(memory, size);
    return memory && !zeroed ? memset(memory, 0, size) : memory;
}

void heap_free_lines(const struct heap *heap, void *memory, size_t size)
{
    unsigned char *start = memory;
    if (!start)
        return;
    if (heap->host.free)
        heap->host.free(heap->host.user, start, size, CACHE_LINE);
    else if (use_jemalloc())
        sdallocx(start, size, jemalloc_alignment(size));
    else
        free(start - start[-1]);
}

static void *system_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    return (alignment > alignof(max_align_t) ? heap_alloc_lines : heap_alloc)(&system_heap, size ? size : 1);
}

static void system_free(void *user, void *memory, size_t size, size_t alignment)
{
    (void)user;
    (alignment > alignof(max_align_t) ? heap_free_lines : heap_free)(&system_heap, memory, size ? size : 1);
}

canon_allocator heap_as_allocator(const struct heap *heap)
{
    return heap->host.allocate ? heap->host : (canon_allocator){system_allocate, system_free, NULL};
}

const char *heap_name(const struct heap *heap)
{
    if (heap->host.allocate)
        return "host";
    return use_jemalloc() ? "jemalloc" : "malloc";
}
