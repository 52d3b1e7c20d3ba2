#include "scenarios/scenarios.h"

const struct scenario *const scenarios[] = {
    &hot_key,
    &same_strings,
    &last_release,
    &resize,
    &iterate,
    &map_values,
    &stampede,
    &evict,
    &live_values,
    &subscribe,
    &full_device,
    &shards,
    &giving_up,
    &footprint,
    &refresh_idle,
    &nested,
    &stealing,
    &fresh_names,
    &devices,
    &short_threads,
#ifdef CANON_HAS_FORK
    &forks,
#endif
    &linear_interner,
    &linear_map,
    &linear_cache,
#ifdef CANON_HAS_STORE
    &killed_processes,
#endif
    NULL,
};
