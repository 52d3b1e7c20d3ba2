#include "table/intern.h"

#include "base/context.h"
#include "base/hash.h"

struct interner {
    struct set strings;
    _Alignas(CACHE_LINE) struct limbo released;
};

static canon_string *string_of(struct link *link)
{
    return CONTAINER_OF(link, canon_string, link);
}

static void string_free(canon_string *string)
{
    heap_free(string->interner->strings.table.heap, string, string_allocation(string->size));
}

static void free_released(struct limbo *limbo, struct object *object)
{
    (void)limbo;
    string_free(object->value);
}

/* A reference to a string is taken in a section, with no fence of its own. */
static struct object *park_held_strings(struct limbo *limbo, struct object *list)
{
    return objects_sift(list, &limbo->fresh, SCAN_EVERY_THREAD).first;
}

static void free_interned(void *user, struct link *link)
{
    (void)user;
    string_free(string_of(link));
}

struct interner *interner_create(const struct heap *heap)
{
    struct interner *interner = heap_alloc_lines(heap, sizeof *interner);
    if (!interner)
        return NULL;
    interner->released.free = free_released;
    interner->released.sift = park_held_strings;
    if (set_init(&interner->strings, heap) == CANON_OK)
        return interner;
    interner_destroy(interner);
    return NULL;
}

void interner_destroy(struct interner *interner)
{
    if (!interner)
        return;
    set_destroy(&interner->strings, free_interned, NULL);
    heap_free_lines(interner->strings.table.heap, interner, sizeof *interner);
}

/* Inside a section, for a string whose count is zero. */
static void unlink_string(canon_string *string, struct thread *thread)
{
    if (set_remove(&string->interner->strings, thread, &string->link))
        limbo_retire(&string->interner->released, &string->object, string->size);
}

/* Strings that a thread without a record has released are still linked. Returns whether any others are. */
static bool unlink_released(struct interner *interner, struct thread *thread)
{
    bool any_counted = false;
    for (struct table_cursor cursor = {0}; !cursor.done;) {
        section_begin(thread);
        for (struct link *link = set_step(&interner->strings, &cursor); link; link = link_next(link))
            if (atomic_load(&string_of(link)->count) == 0)
                unlink_string(string_of(link), thread);
            else
                any_counted = true;
        section_end(thread);
    }
    return any_counted;
}

bool interner_in_use(struct interner *interner, struct thread *thread)
{
    return (set_count(&interner->strings) && (!thread || unlink_released(interner, thread))) ||
           !limbo_reclaim_all(&interner->released);
}

void interner_trim(struct interner *interner, struct thread *thread)
{
    unlink_released(interner, thread);
    limbo_trim(&interner->released);
    table_trim(&interner->strings.table, thread);
}

static void reclaim_if_due(struct interner *interner, struct thread *thread)
{
    limbo_reclaim_if_due(&interner->released, thread);
    table_reclaim_if_due(&interner->strings.table, thread);
}

static ALWAYS_INLINE bool is_live_match(struct link *link, const void *wanted)
{
    const canon_string *string = string_of(link);
    return bytes_equal(string_bytes(string), *(const canon_bytes *)wanted) &&
           atomic_load(&string->count) != 0;
}

static bool retain_if_match(struct link *link, const void *wanted)
{
    canon_string *string = string_of(link);
    return bytes_equal(string_bytes(string), *(const canon_bytes *)wanted) && string_try_retain(string);
}

static struct link *add_string(struct interner *interner, struct thread *thread, canon_bytes bytes,
                               uint64_t hash)
{
    canon_string *string = heap_alloc(interner->strings.table.heap, string_allocation(bytes.size));
    if (!string)
        return NULL;
    *string = (canon_string){
        .interner = interner, .link.hash = hash, .object.value = string, .count = 1, .size = bytes.size};
    if (bytes.size)
        memcpy(string->data, bytes.data, bytes.size);
    string->data[bytes.size] = '\0';

    section_begin(thread);
    struct link *link = set_add(&interner->strings, thread, &string->link, retain_if_match, &bytes);
    section_end(thread);
    if (link != &string->link)
        string_free(string);
    reclaim_if_due(interner, thread);
    return link;
}

canon_status canon_intern(canon_context *context, canon_bytes bytes, canon_string **out_string)
{
    if (out_string)
        *out_string = NULL;
    if (!context || !out_string || !bytes_valid(bytes))
        return CANON_INVALID_ARGUMENT;
    if (bytes.size > LARGEST_SIZE)
        return CANON_LIMIT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;

    uint64_t hash = hash_bytes(bytes);
    section_begin(thread);
    struct link *link = set_find(&context->interner->strings, hash, retain_if_match, &bytes);
    section_end(thread);
    if (!link)
        link = add_string(context->interner, thread, bytes, hash);
    if (!link)
        return CANON_NO_MEMORY;
    *out_string = string_of(link);
    return CANON_OK;
}

canon_string *interner_find(struct interner *interner, canon_bytes bytes)
{
    struct link *link = set_find(&interner->strings, hash_bytes(bytes), is_live_match, &bytes);
    return LIKELY(link) ? string_of(link) : NULL;
}

FLATTEN canon_status canon_string_find(canon_context *context, canon_bytes bytes, canon_ref **out_ref)
{
    if (LIKELY(out_ref))
        *out_ref = NULL;
    if (UNLIKELY(!context || !out_ref || !bytes_valid(bytes)))
        return CANON_INVALID_ARGUMENT;
    if (UNLIKELY(bytes.size > LARGEST_SIZE))
        return CANON_LIMIT;
    struct thread *thread = thread_with_hazard();
    if (UNLIKELY(!thread))
        return CANON_NO_MEMORY;

    section_begin(thread); /* first, so that its fence overlaps the hashing */
    canon_string *string = interner_find(context->interner, bytes);
    if (LIKELY(string)) {
        hazard_fill(thread, &string->object);
        *out_ref = ref_from(&string->object);
    }
    section_end(thread);
    /* Relaxed: whatever passes the handle to another thread passes this too. */
    if (UNLIKELY(!atomic_load_explicit(&context->lends_strings, memory_order_relaxed)))
        atomic_store_explicit(&context->lends_strings, true, memory_order_relaxed);
    return string ? CANON_OK : CANON_NOT_FOUND;
}

canon_string *canon_string_retain(canon_string *string)
{
    ASSERT(atomic_load(&string->count) > 0 && "a string is retained without a count");
    atomic_fetch_add(&string->count, 1);
    return string;
}

void canon_string_release(canon_string *string)
{
    if (!string)
        return;
    size_t count = atomic_load(&string->count);
    ASSERT(count > 0 && "a string is released twice");
    while (count > 1)
        if (atomic_compare_exchange_weak(&string->count, &count, count - 1))
            return;

    struct interner *interner = string->interner;
    struct thread *thread = thread_self();
    if (!thread) {
        atomic_fetch_sub(&string->count, 1); /* interner_trim() unlinks it */
        return;
    }
    /* In a section, because once the count is zero a trim may retire the string. */
    section_begin(thread);
    if (atomic_fetch_sub(&string->count, 1) == 1) {
        PAUSE(string_released);
        unlink_string(string, thread);
    }
    section_end(thread);
    reclaim_if_due(interner, thread);
}

canon_bytes canon_string_bytes(const canon_string *string)
{
    return string_bytes(string);
}

size_t canon_string_count(const canon_context *context)
{
    return set_count(&context->interner->strings);
}
