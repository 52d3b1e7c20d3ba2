/* The route to a hit: probe, compare, take a reference. The forms of a key differ only in how they hash and
 * compare. An interned key may know its entry, and then skips the probe. */
#ifndef CANON_LIB_HIT_H
#define CANON_LIB_HIT_H

#include "cache/shortcut.h"

/* The route is compiled twice. A quick try gives up wherever a thorough one would make a call, and so saves
 * no registers. Whatever a thorough one does not find is left to miss.c, which is exact. */
enum effort {
    QUICK,
    THOROUGH
};

struct attempt {
    canon_ref *ref;
    bool is_absent; /* without a reference: no entry has the hash, so a second look would be wasted */
};

/* Whether a thread, which may have no record, can make a quick try. */
static ALWAYS_INLINE bool can_be_quick(struct thread *thread)
{
    return LIKELY(thread && hazard_is_at_hand(thread));
}

static ALWAYS_INLINE hazard *publish(struct thread *thread, struct entry *entry, enum effort effort)
{
    return effort == QUICK ? hazard_publish_at_hand(thread, &entry->object)
                           : hazard_publish(thread, &entry->object);
}

/* Turns a hazard that has been checked into a reference, and counts the hit in `line`, unless that is NULL.
 */
static ALWAYS_INLINE canon_ref *finish_hit(canon_cache *cache, struct thread *thread, struct entry *entry,
                                           hazard *place, struct counter_line *line, enum effort effort)
{
    if (LIKELY(line)) {
        counter_line_raise(line, COUNT_HITS);
    } else if (effort == THOROUGH) {
        counter_raise_in_any_case(&cache->counters, thread, COUNT_HITS);
    } else {
        hazard_clear(place);
        return NULL;
    }
    entry_mark_hit(entry);
    return ref_from(&entry->object);
}

/* The host's clock may come back on another thread, so the hazard is treated as a reference throughout. */
static inline canon_ref *hit_unless_expired(canon_cache *cache, struct entry *entry)
{
    canon_ref *ref = ref_from(&entry->object);
    if (entry_has_expired(cache, entry)) {
        canon_ref_release(ref);
        return NULL;
    }
    entry_mark_hit(entry);
    counter_raise(&cache->counters, thread_now(), COUNT_HITS);
    return ref;
}

static ALWAYS_INLINE struct attempt hit(canon_cache *cache, struct thread *thread, uint64_t hash,
                                        set_match *matches, const void *wanted, enum effort effort)
{
    section_begin(thread);
    struct link *link = effort == QUICK ? NULL : set_find(&cache->entries, hash, matches, wanted);
    bool is_settled = effort == QUICK && set_peek(&cache->entries, hash, &link);
    if (UNLIKELY(effort == QUICK ? !is_settled || !link || !matches(link, wanted) : !link)) {
        section_end(thread);
        return (struct attempt){NULL, is_settled && !link};
    }
    struct entry *entry = entry_of(link);
    hazard *place = publish(thread, entry, effort);
    enum entry_state state = entry_state(entry);
    section_end(thread);
    if (LIKELY(state == ENTRY_READY))
        return (struct attempt){
            finish_hit(cache, thread, entry, place, counter_line_of(&cache->counters, thread), effort),
            false};
    if (state == ENTRY_EXPIRING && effort == THOROUGH)
        return (struct attempt){hit_unless_expired(cache, entry), false};
    hazard_clear(place);
    return (struct attempt){NULL, false};
}

/* For a key that is an interned string and nothing else. */
static ALWAYS_INLINE canon_ref *hit_by_shortcut(canon_cache *cache, struct thread *thread,
                                                const canon_string *key, enum effort effort)
{
    ASSERT(string_is_from(key, cache->context) && "a handle of another context");
    struct entry *entry = LIKELY(shortcut_cache(key) == cache->id) ? shortcut_load(key) : NULL;
    if (UNLIKELY(!entry))
        return NULL;
    /* These two come first, because no load can start while the fence lasts. */
    __builtin_prefetch(&entry->state);
    struct counter_line *line = counter_line_of(&cache->counters, thread);
    hazard *place = publish(thread, entry, effort);
    /* With no section, the entry may have been freed, its hazards erased, and another made at its address. */
    if (LIKELY(shortcut_load(key) == entry && hazard_names(place, &entry->object)))
        return finish_hit(cache, thread, entry, place, line, effort);
    hazard_clear(place);
    return NULL;
}

#endif
