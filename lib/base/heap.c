#include "base/heap.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "base/testing.h"

enum {
    JEMALLOC_ALIGN_LINE = 6 /* a flag of its stable interface */
};

const struct heap system_heap = {{NULL, NULL, NULL}};

static struct jemalloc jemalloc;

void heap_choose_allocator(void)
{
#ifndef SANITIZED /* the sanitizers do not see jemalloc's memory */
    jemalloc = os_find_jemalloc();
#endif
}

void *heap_alloc(const struct heap *heap, size_t size)
{
    ASSERT(!lock_any_is_held());
    if (heap->host.allocate)
        return heap->host.allocate(heap->host.user, size, alignof(max_align_t));
    if (size > LARGEST_SIZE || SYSTEM_ALLOCATION_FAILS())
        return NULL;
    return malloc(size); /* jemalloc's takes a third of the instructions of its mallocx() */
}

void heap_free(const struct heap *heap, void *memory, size_t size)
{
    if (!memory)
        return;
    if (heap->host.free)
        heap->host.free(heap->host.user, memory, size, alignof(max_align_t));
    else
        free(memory);
}

void *heap_alloc_lines(const struct heap *heap, size_t size)
{
    ASSERT(!lock_any_is_held());
    void *memory = NULL;
    if (heap->host.allocate)
        memory = heap->host.allocate(heap->host.user, size, CACHE_LINE);
    else if (size > LARGEST_SIZE || SYSTEM_ALLOCATION_FAILS())
        return NULL;
    else if (size >= SMALLEST_MAPPED)
        return os_map(size);
    else if (jemalloc.allocate)
        memory = jemalloc.allocate(size, JEMALLOC_ALIGN_LINE);
    else
        memory = os_alloc_aligned(size + -size % CACHE_LINE, CACHE_LINE);
    return memory ? memset(memory, 0, size) : NULL;
}

void heap_free_lines(const struct heap *heap, void *memory, size_t size)
{
    if (!memory)
        return;
    if (heap->host.free)
        heap->host.free(heap->host.user, memory, size, CACHE_LINE);
    else if (size >= SMALLEST_MAPPED)
        os_unmap(memory, size);
    else if (jemalloc.free)
        jemalloc.free(memory, size, JEMALLOC_ALIGN_LINE);
    else
        os_free_aligned(memory);
}

/* An allocator may align a small block only to its size, so none is smaller than its alignment. */
static void *system_allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    return (alignment > alignof(max_align_t) ? heap_alloc_lines
                                             : heap_alloc)(&system_heap, size < alignment ? alignment : size);
}

static void system_free(void *user, void *memory, size_t size, size_t alignment)
{
    (void)user;
    (alignment > alignof(max_align_t) ? heap_free_lines : heap_free)(&system_heap, memory,
                                                                     size < alignment ? alignment : size);
}

canon_allocator heap_as_allocator(const struct heap *heap)
{
    return heap->host.allocate ? heap->host : (canon_allocator){system_allocate, system_free, NULL};
}

const char *heap_name(const struct heap *heap)
{
    if (heap->host.allocate)
        return "host";
    return jemalloc.allocate ? "jemalloc" : "malloc";
}
