/* Telling the host's `watch`. Outside any lock and section. */
#ifndef CANON_LIB_EVENT_H
#define CANON_LIB_EVENT_H

#include <canon/event.h>

#include "cache/cache.h"

void event_send(canon_cache *cache, canon_event *event);

/* The fields are not evaluated unless somebody is watching. */
#define REPORT(cache, ...) \
    (UNLIKELY((cache)->options.watch) ? event_send((cache), &(canon_event){__VA_ARGS__}) : (void)0)

/* What the departure of a key means for a lookup that misses it. */
canon_miss miss_reason_for(enum departure departure);

/* Counts and reports a wait that has ended. */
void event_waited(canon_cache *cache, const canon_key *key, uint64_t since_ns, canon_status status);

#endif
